// The two families of patterns in nn-lower-to-integers. Each pattern is a small step that keeps the
// model's meaning, so any order of them is right, and whatever none matches stays in float.
#pragma once

#include "mlir/IR/PatternMatch.h"

namespace quench::quantization {

/// Ops that sum: they take their dequantized operands as integers, and then absorb a quantize.
void addAccumulatorPatterns(mlir::RewritePatternSet& patterns);

/// Ops that move elements or map each by itself: quantize and dequantize ops pass through them
/// until they meet, and either cancel or leave a table.
void addElementPatterns(mlir::RewritePatternSet& patterns);

}  // namespace quench::quantization
