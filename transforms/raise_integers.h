// The way back from integer ops, for a reader that knows only quantize and dequantize ops.
#pragma once

#include "ir/dialect.h"

namespace quench::transforms {

/// Turns each op that computes on quantized integers into a float op between dequantize and
/// quantize ops. Every tensor keeps its type and scale, and its values up to a rounding.
void raiseIntegers(mlir::func::FuncOp function);

}  // namespace quench::transforms
