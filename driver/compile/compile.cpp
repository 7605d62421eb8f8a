#include "driver/compile/compile.h"

#include "artifact/reader.h"
#include "artifact/region_rules.h"
#include "artifact/writer.h"
#include "driver/compare/blame.h"
#include "driver/compile/autotune.h"
#include "driver/compile/build.h"
#include "driver/compile/placement.h"

namespace quench::driver {
namespace {

// Enough for the summary's SQNR to settle, without doubling the time of a long calibration.
constexpr size_t kSummarySamples = 32;
// Frames are cheap, and a stream may take many to drift.
constexpr size_t kSummaryFrames = 1000;
// Comparing every layer is slower, and a large fall shows on few samples.
constexpr size_t kBlameSamples = 8;

/// Measures the outputs. If one is poor and no budget allows that, it says where accuracy went.
Result<Comparison> measureAccuracy(const std::string& reference,
                                   const std::shared_ptr<const runtime::Model>& candidate,
                                   const data::DataSet& samples, bool hasBudget,
                                   Reporter& reporter) {
  QUENCH_ASSIGN(const auto model, modelOf(reference));
  const auto measure = [&](bool layers, size_t sampleLimit, Reporter& to) {
    return compareModels(model, candidate, samples,
                         {.engine = {.threads = 0},
                          .layers = layers,
                          .sampleLimit = sampleLimit,
                          .alwaysBlame = true},
                         to);
  };
  QUENCH_ASSIGN(Comparison comparison,
                measure(false, samples.isStreaming() ? kSummaryFrames : kSummarySamples, reporter));
  if (const TensorError* poor = findPoorOutput(comparison); poor && !hasBudget) {
    // The first comparison has given any warnings about the data.
    Reporter silent;
    QUENCH_ASSIGN(const Comparison detailed, measure(true, kBlameSamples, silent));
    reporter.warning(explainLoss(*poor, detailed.layers));
  }
  return comparison;
}

/// Comes last, since measuring needs the portable copy.
Status strip(Compiled& compiled) {
  QUENCH_ASSIGN(std::string stripped, withoutPortableCopy(compiled.artifact));
  QUENCH_ASSIGN(const artifact::Program program,
                artifact::read(std::as_bytes(std::span(stripped))));
  compiled.inspection.fileBytes = std::ssize(stripped);
  compiled.inspection.weightBytes = countWeightBytes(program.graph);
  compiled.inspection.stripped = artifact::isStripped(program.graph);
  compiled.artifact = std::move(stripped);
  return {};
}

}  // namespace

Status checkWithoutModel(const CompileOptions& options) {
  QUENCH_TRY(options.check());
  return checkPlacement(options.targets);
}

Result<Compiled> compile(const std::filesystem::path& model, const CompileOptions& options,
                         Reporter& reporter) {
  // A bad file is refused before the long work.
  QUENCH_TRY(openTuning(options));
  QUENCH_ASSIGN(Build build, Build::run(model, options, Stage::schedule, reporter));
  QUENCH_ASSIGN(std::string artifact, build.toArtifact());
  build.pipeline.reset();
  QUENCH_ASSIGN(artifact, applyTuning(std::move(artifact), options, reporter));
  return assess(std::move(artifact), build, options, reporter);
}

Result<std::string> applyTuning(std::string artifact, const CompileOptions& options,
                                Reporter& reporter) {
  if (options.autotunes || options.tuning) {
    QUENCH_ASSIGN(TuningFile tuning, openTuning(options));
    QUENCH_ASSIGN(artifact, tune(artifact, std::move(tuning), options, reporter));
  }
  if (options.autotunes && !options.targets.names.empty()) {
    QUENCH_ASSIGN(artifact, tuneRegions(artifact, reporter));
  }
  return artifact;
}

Result<std::string> withoutPortableCopy(const std::string& artifact) {
  QUENCH_ASSIGN(artifact::Program program, artifact::read(std::as_bytes(std::span(artifact))));
  artifact::stripPortableCopy(program);
  return artifact::write(program);
}

Result<Compiled> assess(std::string artifact, const Build& build, const CompileOptions& options,
                        Reporter& reporter) {
  Compiled compiled{.artifact = std::move(artifact),
                    .sourceBytes = build.checkpoint.sourceBytes,
                    .calibrationSamples = build.samples ? build.samples->size() : 0,
                    .budget = build.budget};
  // Reading it back puts what is about to be written through the loader's validation.
  QUENCH_ASSIGN(const auto result, modelOf(compiled.artifact));
  compiled.inspection = inspect(*result, std::ssize(compiled.artifact));
  if (!build.floatArtifact.empty() && build.samples) {
    QUENCH_ASSIGN(compiled.accuracy, measureAccuracy(build.floatArtifact, result, *build.samples,
                                                     options.hasBudget(), reporter));
  }
  if (options.targets.stripsPortableCopy) {
    QUENCH_TRY(strip(compiled));
  }
  return compiled;
}

}  // namespace quench::driver
