// `--autotune` and `--tuning`: choosing kernels by timing them, in place of the cost model.
#pragma once

#include "driver/formats/tuning_file.h"
#include "driver/options/options.h"
#include "driver/text/reporter.h"

namespace quench::driver {

/// The choices so far. With `--autotune`, the file need not exist yet.
Result<TuningFile> openTuning(const CompileOptions& options);

/// Gives the artifact with hints for this processor. With `--autotune`, it first times the ops that
/// `file` lacks, and saves the file if there is a path for it.
Result<std::string> tune(const std::string& artifact, TuningFile file,
                         const CompileOptions& options, Reporter& reporter);

/// Gives the artifact with the blobs that its targets have tuned on their first devices.
Result<std::string> tuneRegions(const std::string& artifact, Reporter& reporter);

}  // namespace quench::driver
