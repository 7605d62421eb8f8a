// The attributes that ask for quantization: a layer's precision, how the ranges of its inputs are
// chosen, and a tensor's range. Rules and schemes write them, and the passes read them.
#pragma once

#include <optional>

#include "ir/dialect.h"
#include "quantization/precision.h"
#include "quantization/range.h"

namespace quench::quantization {

/// As in `nn.precision = "int16"`.
std::optional<Precision> precisionOf(mlir::Operation* op);
void setPrecision(mlir::Operation* op, Precision precision);

/// As in `nn.method = "percentile", nn.percentile = 99.9`. It applies to the op's inputs.
std::optional<RangeChoice> rangeChoiceOf(mlir::Operation* op);
void setRangeChoice(mlir::Operation* op, const RangeChoice& choice);

/// As in `nn.range = array<f32: -1, 6>`, on the op that gives the value or on the function's
/// argument. It is for 8 bits, and `nn.wide_range` is for 16.
enum class RangeKind : uint8_t { narrow, wide };
std::optional<Range> rangeOf(mlir::Value value, RangeKind kind = RangeKind::narrow);
void setRange(mlir::Value value, Range range, RangeKind kind = RangeKind::narrow);
/// Removes every range, and every choice of how to find one.
void clearRanges(mlir::func::FuncOp function);

}  // namespace quench::quantization
