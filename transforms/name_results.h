// Layers are known by their results' names, so `compare` cannot see one whose result has none.
#pragma once

#include <memory>

#include "mlir/Pass/Pass.h"

namespace quench::transforms {

/// Calls each computed f32 result that is no ONNX tensor `NODE#part`, with a number if that is
/// taken.
std::unique_ptr<mlir::Pass> createNameResults();

}  // namespace quench::transforms
