// Tells a float model from one that another tool has quantized.
#pragma once

#include "ir/dialect.h"

namespace quench::quantization {

enum class AlreadyQuantized {
  /// It may still scale an input or output with a quantize or dequantize op.
  no,
  /// Weights are stored as integers, but every product takes floats.
  weights,
  /// Some product has integers of 8 or 16 bits behind both its factors. In a model without
  /// products, a quantize or dequantize op is enough.
  yes,
};

AlreadyQuantized alreadyQuantized(mlir::func::FuncOp function);

}  // namespace quench::quantization
