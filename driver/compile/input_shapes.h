// Settles the dimensions that a model leaves open, from the options and the calibration data.
#pragma once

#include "driver/options/options.h"
#include "driver/text/reporter.h"
#include "frontend/onnx_model.h"

namespace quench::driver {

/// The shape of each input that `--const` does not fix.
Result<std::map<std::string, ops::Shape>> resolveInputShapes(
    std::span<const frontend::DeclaredInput> inputs, const CompileOptions& options,
    Reporter& reporter);

}  // namespace quench::driver
