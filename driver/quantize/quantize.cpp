#include "driver/quantize/quantize.h"

#include "data/files.h"
#include "data/images/image_input.h"
#include "driver/compile/apply_rules.h"
#include "driver/compile/placement.h"
#include "driver/execution/samples.h"
#include "driver/execution/stream.h"
#include "driver/formats/provenance.h"
#include "driver/formats/scheme_file.h"
#include "driver/formats/statistics_file.h"
#include "driver/quantize/budget.h"
#include "driver/quantize/calibration.h"
#include "ir/origin.h"
#include "ir/to_graph.h"
#include "quantization/already_quantized.h"
#include "quantization/check_scheme.h"
#include "quantization/choose_scheme.h"
#include "quantization/float_weights.h"
#include "quantization/scheme_weights.h"

namespace quench::driver {
namespace {

using quantization::AlreadyQuantized;
using quantization::LayerScheme;
using quantization::Scheme;

Status checkImageOptions(const ops::ImageOptions& image, std::span<const data::InputSpec> specs) {
  if (image == ops::ImageOptions()) {
    return {};
  }
  const data::InputSpec* lone = data::loneInputOf(specs);
  QUENCH_REQUIRE(lone, "--mean, --std, --color and --resize need a model with one input, ",
                 "but this one has ", specs.size());
  QUENCH_TRY(within(data::ImageInput::create(*lone, image), "the image options cannot apply"));
  return {};
}

/// Each of `own` that was given, now or for a saved model, takes the place of that in `image`.
void overrideImageOptions(ops::ImageOptions& image, const ops::ImageOptions& own,
                          const CompileOptions& options) {
  const auto take = [&](std::string_view flag, auto field) {
    const auto isFlag = [&](const OptionSpec* option) { return option->name == flag; };
    if (own.*field != ops::ImageOptions().*field || llvm::any_of(options.given, isFlag)) {
      image.*field = own.*field;
    }
  };
  take("mean", &ops::ImageOptions::mean);
  take("std", &ops::ImageOptions::deviation);
  take("color", &ops::ImageOptions::color);
  take("resize", &ops::ImageOptions::fit);
}

/// Without its preprocessing a model computes nonsense, which still quantizes with a good SQNR.
void noteRawPixels(const data::DataSet& samples, const CompileOptions& options,
                   const ops::ImageOptions& image, Reporter& reporter) {
  const auto isForPixels = [](const OptionSpec* option) {
    return option->name == "mean" || option->name == "std" || option->name == "color";
  };
  const ops::ImageOptions raw;
  const bool isRaw = image.mean == raw.mean && image.deviation == raw.deviation &&
                     image.color == raw.color && llvm::none_of(options.given, isForPixels);
  const data::InputSpec* input = data::loneInputOf(samples.specs());
  if (isRaw && samples.holdsImages() && input && (image.frame || ops::isFloat(input->element))) {
    reporter.note(
        "the model gets pixels as they are, in 0..255; if it was trained on other "
        "values or on BGR, give --mean, --std and --color");
  }
}

Status openCalibration(Build& build, const CompileOptions& options, Reporter& reporter) {
  QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(build.pipeline->function()));
  const std::vector<artifact::StatePair>& states = build.checkpoint.states;
  QUENCH_TRY(checkImageOptions(build.checkpoint.image, inputSpecsOf(converted.graph, states)));
  if (options.calibration) {
    if (states.empty()) {
      suggestStates(converted.graph, reporter);
    }
    QUENCH_ASSIGN(build.samples, openSamples(*options.calibration, converted.graph,
                                             build.checkpoint.image, reporter, states));
    QUENCH_TRY(warnIfRowsAreSamples(converted.graph, *build.samples, reporter));
    noteRawPixels(*build.samples, options, build.checkpoint.image, reporter);
  }
  return {};
}

/// The quantize stage for a model that has its scales already.
Status keepScales(Build& build, const CompileOptions& options, bool measures, Reporter& reporter) {
  for (const OptionSpec* option : options.given) {
    const bool isForScales = option->first == Stage::quantize && option->last == Stage::quantize;
    QUENCH_REQUIRE(!isForScales || option->name == "precision", "--", option->name,
                   " has no effect on a model that is quantized already; ",
                   "start from its float model to quantize it anew");
  }
  Checkpoint& checkpoint = build.checkpoint;
  checkpoint.precision = options.precision.value_or(Precision::int8);
  QUENCH_REQUIRE(checkpoint.precision == Precision::int8 || checkpoint.precision == Precision::f32,
                 "--precision ", checkpoint.precision,
                 " cannot apply to a model that is quantized ",
                 "already; start from its float model to quantize it anew");
  checkpoint.provenance.options =
      recordOwnScales(checkpoint.provenance.options, checkpoint.precision);
  if (checkpoint.precision == Precision::f32) {
    reporter.note("the model is quantized already, so in f32 it still rounds to its own scales");
    measures = false;
  }
  if (!build.samples) {
    return {};
  }
  reporter.note(text("the model keeps its own scales, so --calib serves only to settle open ",
                     measures ? "dimensions and to measure accuracy" : "dimensions"));
  if (measures) {
    Build reference;
    QUENCH_ASSIGN(reference.pipeline, build.pipeline->copy());
    QUENCH_TRY(reference.pipeline->dequantizeWeights());
    QUENCH_ASSIGN(build.floatArtifact, reference.toArtifact());
  }
  return {};
}

/// From the samples and the saved files together.
Result<std::optional<Measurements>> measure(const Build& build,
                                            const std::optional<data::DataSet>& samples,
                                            std::span<const LayerScheme> layers,
                                            const CompileOptions& options, Reporter& reporter) {
  const mlir::func::FuncOp function = build.pipeline->function();
  std::optional<Measurements> all;
  const auto add = [&](Measurements part) {
    if (all) {
      all->merge(std::move(part));
    } else {
      all = std::move(part);
    }
  };
  for (const std::filesystem::path& path : options.statistics) {
    QUENCH_ASSIGN(Measurements saved, readMeasurements(path, function, build.checkpoint));
    add(std::move(saved));
  }
  if (samples) {
    // Files hold what any effort needs.
    const Effort effort =
        all || options.statisticsOutput ? Effort::full : options.effectiveEffort();
    DataSetRunner runner(*samples, reporter);
    QUENCH_ASSIGN(auto statistics,
                  quantization::Statistics::gather(function, layers, runner, effort));
    add({std::move(statistics), runner.inputRanges()});
  }
  if (options.statisticsOutput) {
    QUENCH_TRY(writeMeasurements(*options.statisticsOutput, *all, function, build.checkpoint));
  }
  return all;
}

Status checkNeedsNoData(mlir::func::FuncOp function, std::span<const LayerScheme> layers) {
  for (auto [op, layer] : llvm::zip_equal(function.getOps<nn::CoreOp>(), layers)) {
    QUENCH_REQUIRE(!isCalibrated(layer.precision) && !layer.rangeChoice, "the rule for node '",
                   nn::nodeNameOf(op.getLoc()), "' needs samples to calibrate on; give them with ",
                   "--calib DATA, or ask for int8_weights or int4_weights");
  }
  return {};
}

/// Gives the scheme, and the number of samples that it rests on.
Result<std::pair<Scheme, size_t>> chooseScheme(Build& build, const CompileOptions& options,
                                               Reporter& reporter) {
  const mlir::func::FuncOp function = build.pipeline->function();
  const auto layers = quantization::requestedLayers(function, build.checkpoint.precision);
  if (!options.isCalibrated()) {
    QUENCH_TRY(checkNeedsNoData(function, layers));
  }
  std::optional<Budget> budget;
  if (options.hasBudget()) {
    QUENCH_ASSIGN(budget, Budget::open(build, options, reporter));
  }
  QUENCH_ASSIGN(const auto measured, measure(build, budget ? budget->calibration : build.samples,
                                             layers, options, reporter));
  if (measured) {
    build.checkpoint.calibratedRanges = measured->inputRanges;
  }
  const SchemeChooser choose =
      [&](std::vector<LayerScheme> wanted,
          quantization::FloatActivations floatActivations) -> Result<quantization::ChosenScheme> {
    if (!measured) {
      const size_t tensors = quantization::Numbering(function).tensors().size();
      return quantization::ChosenScheme{
          {std::move(wanted), std::vector<quantization::TensorScheme>(tensors)}};
    }
    return quantization::chooseScheme(
        function, measured->statistics, std::move(wanted),
        {options.effectiveRangeChoice(), options.effectiveEffort(), floatActivations});
  };
  auto first = choose(layers, quantization::FloatActivations::worthwhile);
  QUENCH_REQUIRE(first.ok(), first.error().message(),
                 budget && !options.holdout
                     ? "; a budget keeps some out of calibration, unless --holdout gives it others"
                     : "");
  quantization::ChosenScheme chosen = *std::move(first);
  if (budget) {
    QUENCH_ASSIGN(build.budget, budget->meet(build, chosen.scheme, choose, reporter));
  }
  return std::pair(std::move(chosen.scheme), measured ? measured->statistics.samples : 0);
}

/// Rules change its precisions.
Result<Scheme> loadScheme(const Build& build, const SchemeFile& file, Reporter& reporter) {
  const mlir::func::FuncOp function = build.pipeline->function();
  QUENCH_ASSIGN(Scheme scheme, file.read(function, build.checkpoint.precision, reporter));
  for (const auto [layer, asked] :
       llvm::zip_equal(scheme.layers, quantization::requestedLayers(function, Precision::f32))) {
    QUENCH_REQUIRE(!asked.rangeChoice, "a rule's method has no effect with --scheme, whose ranges ",
                   "are chosen already");
    layer.precision = asked.isPinned ? asked.precision : layer.precision;
    layer.isPinned |= asked.isPinned;
  }
  QUENCH_TRY(within(quantization::checkRanges(function, scheme), file.path()));
  return scheme;
}

/// The default leaves such layers in float by design, but a rule that asks otherwise is owed a
/// word.
void warnOfUnmetRules(mlir::func::FuncOp function, const Scheme& scheme, Reporter& reporter) {
  const quantization::Numbering numbering(function);
  const quantization::IntegerPlan plan = quantization::planOf(function, numbering, scheme.layers);
  const auto asksMethod = [&](const mlir::OpOperand* use) {
    return scheme.layers[numbering.indexOf(use->getOwner())].rangeChoice &&
           !plan.isWide(use->getOwner());
  };
  if (llvm::any_of(scheme.layers,
                   [](const LayerScheme& layer) { return layer.rangeChoice.has_value(); }) &&
      llvm::none_of(plan.quantizedUses(), asksMethod)) {
    reporter.warning("the rules' methods have no effect, since no op that they match reads 8 bits");
  }
  for (const auto [op, layer] : llvm::zip_equal(numbering.ops(), scheme.layers)) {
    if (!layer.isPinned || plan.formOf(op) != nn::IntegerForm::none) {
      continue;
    }
    std::string_view reason;
    if (mlir::isa<nn::MatMulOp>(op) && layer.precision != Precision::f32) {
      reason = "it has no weights";
    } else if (isCalibrated(layer.precision) && ops::hasWeights(nn::specOf(op))) {
      reason = quantization::possibleForm(op) == nn::IntegerForm::none
                   ? "its weights are not finite constants"
                   : "its result goes into a logarithm, a root or a divisor";
    }
    if (!reason.empty()) {
      reporter.warning(text("node '", nn::nodeNameOf(op->getLoc()), "' stays in f32 and not in ",
                            layer.precision, ", because ", reason));
    }
  }
}

Status quantizeFloatModel(Build& build, const CompileOptions& options,
                          const std::optional<SchemeFile>& file, Reporter& reporter) {
  QUENCH_TRY(build.pipeline->prepareToQuantize());
  const mlir::func::FuncOp function = build.pipeline->function();
  if (options.rules) {
    QUENCH_ASSIGN(const Rules rules, readRules(*options.rules, RuleUse::quantization));
    QUENCH_TRY(applyRules(rules, function, build.onnxNodes));
  }
  if (!build.placement.targets.empty()) {
    QUENCH_TRY(checkPrecision(build));
    QUENCH_TRY(build.pipeline->assignTargets(build.placement, build.checkpoint.precision));
  }
  Scheme scheme;
  size_t samples = 0;
  if (file) {
    QUENCH_ASSIGN(scheme, loadScheme(build, *file, reporter));
  } else {
    QUENCH_ASSIGN(std::tie(scheme, samples), chooseScheme(build, options, reporter));
  }
  warnOfUnmetRules(function, scheme, reporter);
  Checkpoint& checkpoint = build.checkpoint;
  checkpoint.provenance.options =
      recordCalibration(checkpoint.provenance.options, options, checkpoint.precision, samples);
  if (options.schemeOutput) {
    QUENCH_TRY(data::writeFile(*options.schemeOutput, writeScheme(scheme, function, checkpoint)));
  }
  checkpoint.precision = overallPrecision(checkpoint.precision, scheme);
  return build.pipeline->quantize(scheme);
}

}  // namespace

Precision overallPrecision(Precision base, const Scheme& scheme) {
  Precision overall = scheme.layers.empty() ? base : Precision::f32;
  for (const LayerScheme& layer : scheme.layers) {
    if (layer.precision != Precision::f32 &&
        (overall == Precision::f32 || layer.precision == base)) {
      overall = layer.precision;
    }
  }
  return overall;
}

Status quantize(Build& build, const CompileOptions& options, bool measures, Reporter& reporter) {
  Checkpoint& checkpoint = build.checkpoint;
  checkpoint.precision = options.effectivePrecision();
  std::optional<SchemeFile> file;
  if (options.scheme) {
    QUENCH_ASSIGN(file, SchemeFile::open(*options.scheme));
    const ops::ImageOptions own = checkpoint.image;
    QUENCH_TRY(file->restore(checkpoint, reporter));
    QUENCH_REQUIRE(
        !(own.frame || checkpoint.image.frame) || own == checkpoint.image, file->path(),
        ": --frame changes the model, so give it and the image options just as when the ",
        "scheme was saved: ", flagsOf(checkpoint.image));
    overrideImageOptions(checkpoint.image, own, options);
  }
  QUENCH_TRY(openCalibration(build, options, reporter));
  const AlreadyQuantized already = quantization::alreadyQuantized(build.pipeline->function());
  if (already == AlreadyQuantized::yes) {
    return keepScales(build, options, measures, reporter);
  }
  const bool staysFloat =
      checkpoint.precision == Precision::f32 && !options.rules && !options.scheme;
  if (already == AlreadyQuantized::weights) {
    reporter.note(text("only the model's weights are quantized, so ",
                       staysFloat ? "its ops compute in f32; give --calib DATA for integer ops"
                                  : "they are rounded again"));
    QUENCH_TRY(build.pipeline->dequantizeWeights());
  }
  if (staysFloat) {
    if (build.samples) {
      reporter.note(
          "nothing is quantized in f32, so --calib serves only to settle open dimensions");
    }
    checkpoint.provenance.options =
        recordCalibration(checkpoint.provenance.options, options, Precision::f32, 0);
    return {};
  }
  if (options.precision && options.precision != checkpoint.precision) {
    reporter.note(text("without --calib only the weights are in ", *options.precision,
                       ", and the ops compute in f32"));
  }
  if (options.scheme && build.samples) {
    reporter.note(
        "the scheme has the ranges, so --calib serves only to settle open dimensions and "
        "to measure accuracy");
  }
  if ((measures && build.samples) || options.hasBudget()) {
    QUENCH_ASSIGN(build.floatArtifact, build.toArtifact());
  }
  return quantizeFloatModel(build, options, file, reporter);
}

}  // namespace quench::driver
