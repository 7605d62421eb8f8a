// Emits and reads quantize and dequantize ops.
#pragma once

#include <optional>

#include "ir/dialect.h"
#include "ops/graph.h"

namespace quench::quantization {

/// `element` is that of the integers: i8 or i16.
mlir::Value emitQuantize(mlir::OpBuilder& builder, mlir::Location location, mlir::Value real,
                         ops::Quantization parameters,
                         ops::ElementType element = ops::ElementType::i8);
mlir::Value emitDequantize(mlir::OpBuilder& builder, mlir::Location location, mlir::Value integers,
                           ops::Quantization parameters,
                           ops::ElementType element = ops::ElementType::i8);

/// `dequantize(quantize(real))` in 8 bits, right after `real`.
mlir::Value emitRoundTrip(mlir::Value real, mlir::Location location, ops::Quantization parameters);

/// The parameters of a quantize or dequantize op, if they are constant, per-tensor and for i8 or
/// i16.
std::optional<ops::Quantization> parametersOf(mlir::Operation* scaling);

/// Integers, and what they stand for.
struct Quantized {
  mlir::Value integers;
  ops::Quantization parameters;

  ops::ElementType element() const { return nn::typeOf(integers).element; }
};

/// What `real` is the dequantized form of, if `parametersOf` accepts that op.
std::optional<Quantized> quantizedSourceOf(mlir::Value real);

}  // namespace quench::quantization
