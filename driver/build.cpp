#include "driver/build.h"

#include "artifact/writer.h"
#include "codegen/codegen.h"
#include "data/files.h"
#include "data/images/image_input.h"
#include "driver/calibration.h"
#include "driver/input_shapes.h"
#include "driver/provenance.h"
#include "driver/rules.h"
#include "driver/samples.h"
#include "driver/stream.h"
#include "ir/to_graph.h"
#include "quantization/already_quantized.h"

namespace quench::driver {
namespace {

namespace fs = std::filesystem;
using quantization::AlreadyQuantized;

constexpr std::string_view kCompiler = "quench " QUENCH_VERSION;

Result<Build> fromOnnx(const fs::path& path, const CompileOptions& options, Reporter& reporter) {
  QUENCH_ASSIGN(frontend::OnnxModel onnx, frontend::OnnxModel::load(path));
  Build build{
      .checkpoint = {.sourceBytes = onnx.fileBytes(),
                     .image = options.image,
                     .provenance = {std::string(kCompiler), onnx.sha256(), recordImport(options)}}};
  build.checkpoint.states = options.states;
  build.onnxNodes = frontend::listNodes(onnx);
  if (!options.outputs.empty()) {
    QUENCH_TRY(onnx.dropInputsUnusedBy(options.outputs));
  }
  QUENCH_ASSIGN(auto shapes, resolveInputShapes(onnx.inputs(), options, reporter));
  const frontend::ImportOptions importOptions{std::move(shapes), options.constants, options.outputs,
                                              options.maxPasses,
                                              std::bind_front(&Reporter::warning, &reporter)};
  QUENCH_ASSIGN(build.pipeline,
                Pipeline::fromOnnx(std::move(onnx), importOptions, options.dumpFolder));
  QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(build.pipeline->function()));
  QUENCH_TRY(artifact::validateStates(converted.graph, options.states));
  return build;
}

Status resume(Build& build, const CompileOptions& options, Stage last) {
  QUENCH_ASSIGN(build.checkpoint, Checkpoint::detachFrom(build.pipeline->module()));
  Checkpoint& saved = build.checkpoint;
  QUENCH_REQUIRE(saved.provenance.compiler == kCompiler, "was saved by ", saved.provenance.compiler,
                 ", but this is ", kCompiler, "; save it again");
  QUENCH_REQUIRE(saved.stage <= last, "is past the ", last, " stage already");
  for (const OptionSpec* option : options.given) {
    QUENCH_REQUIRE(option->last > saved.stage, "was saved after the ", saved.stage, " stage, so --",
                   option->name, " can no longer take effect; start again from the ONNX model");
  }
  if (options.image != ops::ImageOptions()) {
    QUENCH_REQUIRE(saved.image == ops::ImageOptions() || saved.image == options.image,
                   "was saved with other image options; leave them out to keep those");
    saved.image = options.image;
  }
  return {};
}

Result<Build> open(const fs::path& path, const CompileOptions& options, Stage last,
                   Reporter& reporter) {
  // Looking at the start of a pipe would consume it.
  std::error_code ignored;
  const Result<std::string> start =
      fs::is_regular_file(path, ignored) ? data::readFileStart(path) : std::string();
  if (!start.ok() || !isBytecode(*start)) {
    return fromOnnx(path, options, reporter);
  }
  Build build;
  QUENCH_ASSIGN(build.pipeline, Pipeline::fromMlir(path, options.dumpFolder));
  QUENCH_TRY(within(resume(build, options, last), path.string()));
  return build;
}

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
  }
  return {};
}

/// The quantize stage for a model that has its scales already.
Status keepScales(Build& build, const CompileOptions& options, bool measures, Reporter& reporter) {
  for (const OptionSpec* option : options.given) {
    QUENCH_REQUIRE(option->first != Stage::quantize || option->name == "precision", "--",
                   option->name, " has no effect on a model that is quantized already; ",
                   "start from its float model to quantize it anew");
  }
  Checkpoint& checkpoint = build.checkpoint;
  checkpoint.precision = options.precision.value_or(Precision::int8);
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

Status quantize(Build& build, const CompileOptions& options, bool measures, Reporter& reporter) {
  QUENCH_TRY(openCalibration(build, options, reporter));
  const AlreadyQuantized already = quantization::alreadyQuantized(build.pipeline->function());
  if (already == AlreadyQuantized::yes) {
    return keepScales(build, options, measures, reporter);
  }
  Checkpoint& checkpoint = build.checkpoint;
  checkpoint.precision = options.effectivePrecision();
  checkpoint.provenance.options = recordCalibration(checkpoint.provenance.options, options,
                                                    build.samples ? build.samples->size() : 0);
  QUENCH_REQUIRE(checkpoint.precision == Precision::f32 || build.samples,
                 "--precision int8 needs samples to calibrate on; give them with --calib DATA");
  if (already == AlreadyQuantized::weights) {
    reporter.note(text("only the model's weights are quantized, so they are ",
                       checkpoint.precision == Precision::f32
                           ? "expanded to f32; give --calib DATA for integer ops"
                           : "rounded again for the integer ops"));
    QUENCH_TRY(build.pipeline->dequantizeWeights());
  }
  if (checkpoint.precision == Precision::f32) {
    if (build.samples) {
      reporter.note(
          "nothing is quantized in f32, so --calib serves only to settle open dimensions");
    }
    return {};
  }
  if (measures) {
    QUENCH_ASSIGN(build.floatArtifact, build.toArtifact());
  }
  if (options.rules) {
    QUENCH_ASSIGN(const Rules rules, readRules(*options.rules));
    QUENCH_TRY(applyRules(rules, build.pipeline->function(), build.onnxNodes));
  }
  DataSetRunner runner(*build.samples, reporter);
  QUENCH_TRY(build.pipeline->quantize(runner, options));
  checkpoint.calibratedRanges = runner.inputRanges();
  return {};
}

}  // namespace

Result<Build> Build::run(const fs::path& model, const CompileOptions& options, Stage last,
                         Reporter& reporter) {
  QUENCH_TRY(options.check());
  for (const OptionSpec* option : options.given) {
    QUENCH_REQUIRE(option->first <= last, "--", option->name, " has no effect up to the ", last,
                   " stage; give it when compiling the saved model");
  }
  QUENCH_ASSIGN(Build build, open(model, options, last, reporter));
  const Stage done = std::exchange(build.checkpoint.stage, last);
  const auto isDue = [&](Stage stage) { return done < stage && stage <= last; };
  if (options.calibration && last < Stage::quantize) {
    reporter.note(
        "so far --calib serves only to settle open dimensions; give it again to quantize");
  }
  if (isDue(Stage::optimize)) {
    QUENCH_TRY(build.pipeline->optimize());
  }
  if (isDue(Stage::quantize)) {
    QUENCH_TRY(quantize(build, options, isDue(Stage::schedule), reporter));
  }
  if (isDue(Stage::schedule)) {
    if (build.checkpoint.precision != Precision::f32) {
      QUENCH_TRY(build.pipeline->lowerToIntegers());
    }
    QUENCH_TRY(build.pipeline->schedule());
  }
  return build;
}

Result<std::string> Build::toArtifact() const {
  QUENCH_ASSIGN(codegen::GeneratedProgram generated, codegen::generate(pipeline->function()));
  generated.program.image = checkpoint.image;
  generated.program.calibratedRanges = checkpoint.calibratedRanges;
  generated.program.provenance = checkpoint.provenance;
  generated.program.states = checkpoint.states;
  return artifact::write(generated.program);
}

}  // namespace quench::driver
