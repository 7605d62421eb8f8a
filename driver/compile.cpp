#include "driver/compile.h"

#include "artifact/reader.h"
#include "driver/build.h"

namespace quench::driver {
namespace {

// Enough for the summary's SQNR to settle, without doubling the time of a long calibration.
constexpr size_t kSummarySamples = 32;

Result<std::shared_ptr<const runtime::Model>> modelOf(const std::string& artifact) {
  QUENCH_ASSIGN(artifact::Program program, artifact::read(std::as_bytes(std::span(artifact))));
  return runtime::Model::create(std::move(program));
}

Result<Comparison> measureAccuracy(const std::string& reference,
                                   const std::shared_ptr<const runtime::Model>& candidate,
                                   const data::DataSet& samples, Reporter& reporter) {
  QUENCH_ASSIGN(const auto model, modelOf(reference));
  return compareModels(model, candidate, samples,
                       {.engine = {.threads = 0}, .layers = false, .sampleLimit = kSummarySamples},
                       reporter);
}

}  // namespace

Result<Compiled> compile(const std::filesystem::path& model, const CompileOptions& options,
                         Reporter& reporter) {
  QUENCH_ASSIGN(Build build, Build::run(model, options, Stage::schedule, reporter));
  Compiled compiled{.sourceBytes = build.checkpoint.sourceBytes,
                    .calibrationSamples = build.samples ? build.samples->size() : 0};
  QUENCH_ASSIGN(compiled.artifact, build.toArtifact());
  build.pipeline.reset();
  // Reading it back puts what is about to be written through the loader's validation.
  QUENCH_ASSIGN(const auto result, modelOf(compiled.artifact));
  compiled.inspection = inspect(*result, std::ssize(compiled.artifact));
  if (!build.floatArtifact.empty()) {
    QUENCH_ASSIGN(compiled.accuracy,
                  measureAccuracy(build.floatArtifact, result, *build.samples, reporter));
  }
  return compiled;
}

}  // namespace quench::driver
