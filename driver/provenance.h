// The compile options as an artifact records them. They hold no paths, so that the same inputs give
// the same bytes in any folder.
#pragma once

#include "driver/options.h"

namespace quench::driver {

/// JSON. The image options and the inputs' shapes are not in it; the artifact holds them anyway.
std::string recordOptions(const CompileOptions& options, size_t calibrationSamples);

/// The values of the inputs that `--const` fixed, as far as they were small enough to record.
std::map<std::string, ops::Tensor> recordedConstants(std::string_view record);

}  // namespace quench::driver
