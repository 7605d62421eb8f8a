// Calibration: runs the float model on sample data, and chooses activations' ranges.
#pragma once

#include "quantization/range.h"
#include "quantization/sample_runner.h"

namespace quench::quantization {

struct CalibrationOptions {
  RangeMethod method = RangeMethod::mse;
  /// Also quantize the weights now, with the rounding and bias that suit the inputs that they meet.
  bool fitWeights = true;
};

/// Sets `nn.range` on each value that nn-insert-quantization will quantize.
Status calibrate(mlir::func::FuncOp function, SampleRunner& runner,
                 const CalibrationOptions& options);

std::optional<Range> rangeOf(mlir::Value value);
/// Removes every range from the function.
void clearRanges(mlir::func::FuncOp function);

}  // namespace quench::quantization
