// Calibration: runs the float model on sample data, and chooses activations' ranges.
#pragma once

#include <functional>

#include "ir/dialect.h"
#include "quantization/range.h"

namespace quench::quantization {

/// Sees one value of the function on one sample. An error ends the run.
using ValueObserver = std::function<Status(mlir::Value, const ops::TensorView&)>;

/// Runs the function in fixed order on every sample, showing its arguments and its ops' results.
using SampleRunner = std::function<Status(mlir::func::FuncOp, const ValueObserver&)>;

/// Sets `nn.range` on each value that nn-insert-quantization will quantize.
Status calibrate(mlir::func::FuncOp function, const SampleRunner& runner, RangeMethod method);

std::optional<Range> rangeOf(mlir::Value value);
/// Removes every range from the function.
void clearRanges(mlir::func::FuncOp function);

}  // namespace quench::quantization
