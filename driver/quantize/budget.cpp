#include "driver/quantize/budget.h"

#include <bit>
#include <cmath>

#include "data/labels.h"
#include "driver/compare/comparison.h"
#include "driver/compile/ports.h"
#include "driver/execution/samples.h"
#include "driver/quantize/quantize.h"
#include "driver/quantize/sample_probe.h"
#include "ir/to_graph.h"
#include "quantization/upgrades.h"

namespace quench::driver {
namespace {

using quantization::FloatActivations;
using quantization::LayerScheme;
using quantization::Scheme;

// Every third sample is held out. Top-1 accuracy is coarser than SQNR, and gets every second.
constexpr size_t kSqnrPeriod = 3;
constexpr size_t kDropPeriod = 2;
// The 24 bits of f32 itself resolve no more, even if it matches our float model to the last bit.
constexpr double kBestF32Db = 144;
// The calibration samples are a second opinion on SQNR, which this many are enough for.
constexpr size_t kSecondOpinionSamples = 32;

double rounded(double value) { return std::round(value * 100) / 100; }

Result<std::vector<int64_t>> labelsFor(const data::DataSet& samples, const ops::Graph& graph,
                                       const CompileOptions& options) {
  const std::optional<int64_t> classes = classCountOf(graph);
  QUENCH_REQUIRE(classes,
                 "--max-drop needs a classifier, whose first output is one vector of scores");
  if (options.labels) {
    return data::readLabels(*options.labels, samples, *classes);
  }
  QUENCH_ASSIGN(auto labels, data::labelsFromFolders(samples, *classes));
  QUENCH_REQUIRE(labels, "--max-drop needs the class of each sample; give --labels FILE, or sort ",
                 "the samples into a folder for each class");
  return *std::move(labels);
}

/// Splits the holdout, which so far is all the samples. Frames must stay in one piece.
Status holdOutPart(Budget& budget) {
  const data::DataSet all = budget.holdout;
  QUENCH_REQUIRE(all.size() >= 2,
                 "a budget is checked on samples that are kept out of calibration, ",
                 "so --calib needs at least 2; or give others with --holdout DATA");
  const size_t period = std::min(budget.maxDrop ? kDropPeriod : kSqnrPeriod, all.size());
  std::vector<size_t> kept;
  std::vector<size_t> heldOut;
  std::vector<int64_t> labels;
  for (size_t index = 0; index < all.size(); ++index) {
    const bool isHeldOut = all.isStreaming() ? index >= all.size() - all.size() / period
                                             : index % period == period - 1;
    (isHeldOut ? heldOut : kept).push_back(index);
    if (isHeldOut && budget.maxDrop) {
      labels.push_back(budget.labels[index]);
    }
  }
  budget.calibration = all.select(kept);
  if (all.isStreaming()) {
    budget.leadingFrames = kept.size();
  } else {
    budget.holdout = all.select(heldOut);
    budget.labels = std::move(labels);
  }
  return {};
}

struct Trial {
  Scheme scheme;
  BudgetOutcome outcome;
  /// Whether it meets the budget with room for the samples to come.
  bool isSafe = false;
};

/// Builds the real artifact of a scheme, and measures it.
class Examiner {
 public:
  Examiner(const Budget& budget, const Build& build,
           std::shared_ptr<const runtime::Model> reference)
      : budget_(budget), build_(build), reference_(std::move(reference)) {}

  Result<Trial> examine(Scheme scheme) const {
    Build copy{.checkpoint = build_.checkpoint, .placement = {build_.placement.targets}};
    copy.checkpoint.precision = overallPrecision(copy.checkpoint.precision, scheme);
    QUENCH_ASSIGN(copy.pipeline, build_.pipeline->copy());
    QUENCH_TRY(copy.pipeline->quantize(scheme));
    QUENCH_TRY(copy.schedule());
    QUENCH_ASSIGN(const std::string artifact, copy.toArtifact());
    copy.pipeline.reset();
    QUENCH_ASSIGN(const auto model, modelOf(artifact));

    Trial trial{std::move(scheme)};
    QUENCH_ASSIGN(trial.outcome,
                  measure(model, budget_.holdout,
                          {.labels = budget_.labels, .firstScored = budget_.leadingFrames}));
    trial.isSafe = trial.outcome.met && hasMargin(trial.outcome);
    if (trial.isSafe && budget_.minSqnrDb && budget_.calibration) {
      const size_t limit = budget_.calibration->isStreaming() ? SIZE_MAX : kSecondOpinionSamples;
      QUENCH_ASSIGN(const BudgetOutcome second,
                    measure(model, *budget_.calibration, {.sampleLimit = limit}));
      trial.isSafe = hasMargin(second);
    }
    return trial;
  }

 private:
  /// One standard error, for noise that varies from sample to sample by as much as its mean.
  bool hasMargin(const BudgetOutcome& outcome) const {
    const double margin = 10 * std::log10(1 + 1 / std::sqrt(static_cast<double>(outcome.samples)));
    return !budget_.minSqnrDb || outcome.sqnrDb >= *budget_.minSqnrDb + margin;
  }

  Result<BudgetOutcome> measure(const std::shared_ptr<const runtime::Model>& model,
                                const data::DataSet& samples, ComparisonOptions options) const {
    options.engine.threads = 0;
    options.layers = false;
    Reporter silent;
    QUENCH_ASSIGN(const Comparison comparison,
                  compareModels(reference_, model, samples, options, silent));
    const TensorError& worst = *std::ranges::min_element(
        comparison.outputs, {}, [](const TensorError& output) { return output.meter.sqnrDb(); });
    BudgetOutcome outcome{false, comparison.samples, worst.name,
                          std::min(worst.meter.sqnrDb(), kBestF32Db)};
    if (comparison.floatHits) {
      const double lost = static_cast<double>(comparison.floatHits->top1) -
                          static_cast<double>(comparison.artifactHits->top1);
      outcome.drop = 100 * lost / static_cast<double>(comparison.samples);
    }
    outcome.met = (!budget_.minSqnrDb || outcome.sqnrDb >= *budget_.minSqnrDb) &&
                  (!outcome.drop || outcome.drop <= budget_.maxDrop);
    return outcome;
  }

  const Budget& budget_;
  const Build& build_;
  std::shared_ptr<const runtime::Model> reference_;
};

/// The precisions alone, after the first upgrades.
std::vector<LayerScheme> upgraded(std::span<const LayerScheme> layers,
                                  std::span<const quantization::Upgrade> upgrades = {}) {
  std::vector<LayerScheme> result;
  for (const LayerScheme& layer : layers) {
    result.push_back({layer.precision, layer.isPinned, layer.rangeChoice});
  }
  for (const quantization::Upgrade& upgrade : upgrades) {
    for (const auto [op, precision] : upgrade) {
      result[op].precision = precision;
    }
  }
  return result;
}

Result<std::vector<quantization::Upgrade>> rankUpgrades(const Budget& budget, const Build& build,
                                                        std::span<const LayerScheme> layers,
                                                        const SchemeChooser& choose,
                                                        Reporter& reporter) {
  QUENCH_ASSIGN(const auto thorough, choose(upgraded(layers), FloatActivations::all));
  QUENCH_ASSIGN(const auto copy, build.pipeline->copy());
  // Top-1 accuracy rests on the first output alone.
  SampleProbe probe(budget.calibration.value_or(budget.holdout), budget.minSqnrDb ? SIZE_MAX : 1,
                    reporter);
  QUENCH_ASSIGN(const auto sources,
                quantization::measureSensitivity(copy->function(), thorough.scheme, probe));
  return quantization::orderUpgrades(build.pipeline->function(), layers, sources,
                                     thorough.families);
}

/// Bisects for the fewest upgrades that are safe. Failing that, it gives the trial with all of
/// them.
Result<Trial> search(const Examiner& examiner, std::span<const LayerScheme> layers,
                     std::span<const quantization::Upgrade> upgrades, const SchemeChooser& choose,
                     Reporter& reporter) {
  const auto tryFirst = [&](size_t count) -> Result<Trial> {
    QUENCH_ASSIGN(auto chosen,
                  choose(upgraded(layers, upgrades.first(count)), FloatActivations::none));
    return examiner.examine(std::move(chosen.scheme));
  };
  QUENCH_ASSIGN(Trial best, tryFirst(upgrades.size()));
  const size_t rounds = std::bit_width(upgrades.size());
  size_t done = 0;
  for (size_t tooFew = 0, enough = upgrades.size(); best.isSafe && enough - tooFew > 1;) {
    reporter.progress("Choosing precisions", done++, rounds);
    const size_t count = (tooFew + enough) / 2;
    QUENCH_ASSIGN(Trial trial, tryFirst(count));
    (trial.isSafe ? enough : tooFew) = count;
    if (trial.isSafe) {
      best = std::move(trial);
    }
  }
  reporter.progress("Choosing precisions", rounds, rounds);
  return best;
}

}  // namespace

std::string toString(const BudgetOutcome& outcome) {
  return text(outcome.drop ? text("top-1 drop of ", rounded(*outcome.drop), " points, and ") : "",
              rounded(outcome.sqnrDb), " dB at output '", outcome.worstOutput, "', on ",
              outcome.samples, outcome.samples == 1 ? " held-out sample" : " held-out samples");
}

Result<Budget> Budget::open(const Build& build, const CompileOptions& options, Reporter& reporter) {
  QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(build.pipeline->function()));
  QUENCH_REQUIRE(!converted.graph.outputs.empty(), "the model has no output to hold to a budget");
  std::optional<data::DataSet> samples = build.samples;
  if (options.holdout) {
    QUENCH_ASSIGN(samples, openSamples(*options.holdout, converted.graph, build.checkpoint.image,
                                       reporter, build.checkpoint.states));
  }
  Budget budget{options.minSqnrDb, options.maxDrop, build.samples, *samples};
  if (options.maxDrop) {
    QUENCH_ASSIGN(budget.labels, labelsFor(*samples, converted.graph, options));
  }
  if (!options.holdout) {
    QUENCH_TRY(holdOutPart(budget));
  }
  QUENCH_TRY(
      forEachSample(budget.holdout, "Reading", reporter, [&](size_t, const data::Sample& sample) {
        return data::checkCalibrationValues(sample, budget.holdout.specs());
      }));
  const size_t count = budget.holdout.size() - budget.leadingFrames;
  const double resolution = 100 / static_cast<double>(count);
  if (options.maxDrop && resolution > options.maxDrop) {
    reporter.note(text("one of the ", count, " held-out samples is worth ", rounded(resolution),
                       " points, so --max-drop is checked only roughly"));
  }
  return budget;
}

Result<BudgetOutcome> Budget::meet(const Build& build, Scheme& scheme, const SchemeChooser& choose,
                                   Reporter& reporter) const {
  QUENCH_ASSIGN(auto reference, modelOf(build.floatArtifact));
  const Examiner examiner(*this, build, std::move(reference));
  const std::vector<LayerScheme> layers = upgraded(scheme.layers);
  QUENCH_ASSIGN(Trial best, examiner.examine(std::move(scheme)));
  if (!best.isSafe) {
    QUENCH_ASSIGN(const auto upgrades, rankUpgrades(*this, build, layers, choose, reporter));
    QUENCH_ASSIGN(Trial found, search(examiner, layers, upgrades, choose, reporter));
    // Where no precision gives a margin, the cheapest that meets the budget itself will do.
    if (found.isSafe || !best.outcome.met) {
      best = std::move(found);
    }
  }
  scheme = std::move(best.scheme);
  if (!best.outcome.met) {
    const bool hasRules = llvm::any_of(layers, std::mem_fn(&LayerScheme::isPinned));
    reporter.shortfall(
        text("the budget cannot be met, even with every layer in f32",
             hasRules ? " that no rule holds" : "",
             wantsIntegerPorts(build.pipeline->function()) ? ", and integer ports" : "",
             "; that result has ", best.outcome));
  }
  return best.outcome;
}

}  // namespace quench::driver
