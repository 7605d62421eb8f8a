// From an ONNX file, or a saved model, to the bytes of an artifact.
#pragma once

#include "driver/compare/comparison.h"
#include "driver/inspect/inspect.h"
#include "driver/options/options.h"
#include "driver/quantize/budget_outcome.h"
#include "driver/text/reporter.h"

namespace quench::driver {

struct Build;

struct Compiled {
  std::string artifact;
  int64_t sourceBytes = 0;
  Inspection inspection;
  /// Present with calibration data: the outputs against the float model's, on some of that data.
  std::optional<Comparison> accuracy;
  size_t calibrationSamples = 0;
  std::optional<BudgetOutcome> budget;
};

/// Checks all that needs no model, the targets' plugins and options included.
Status checkWithoutModel(const CompileOptions& options);

Result<Compiled> compile(const std::filesystem::path& model, const CompileOptions& options,
                         Reporter& reporter);

// The steps after the build, which `split` shares.

/// Applies `--autotune` and `--tuning`, if they are given.
Result<std::string> applyTuning(std::string artifact, const CompileOptions& options,
                                Reporter& reporter);
Result<std::string> withoutPortableCopy(const std::string& artifact);
/// Describes and measures the build's artifact. It does not need the build's IR.
Result<Compiled> assess(std::string artifact, const Build& build, const CompileOptions& options,
                        Reporter& reporter);

}  // namespace quench::driver
