// What passes ask about the op that computes a value.
#pragma once

#include <cmath>

#include "ir/dialect.h"

namespace quench::transforms {

/// Exporters round constants such as 1/6 and the root of 2 in their own ways, some to six digits.
inline bool isNear(double value, double expected) {
  return std::fabs(value - expected) <= 5e-6 * std::fabs(expected);
}

/// The op that computes `value`, if it is of that kind and on floats. Otherwise null.
template <class Op, class Kind>
Op floatOpOf(mlir::Value value, Kind kind) {
  auto op = value.getDefiningOp<Op>();
  return op && op.spec().kind == kind &&
                 nn::typeOf(op->getOperand(0)).element == ops::ElementType::f32
             ? op
             : nullptr;
}

inline nn::UnaryOp unaryOf(mlir::Value value, ops::UnaryKind kind) {
  return floatOpOf<nn::UnaryOp>(value, kind);
}

inline nn::BinaryOp binaryOf(mlir::Value value, ops::BinaryKind kind) {
  return floatOpOf<nn::BinaryOp>(value, kind);
}

/// The operands of an op that commutes, in both orders.
inline std::array<std::pair<mlir::Value, mlir::Value>, 2> eitherOrder(nn::BinaryOp op) {
  return {{{op.getLeft(), op.getRight()}, {op.getRight(), op.getLeft()}}};
}

/// `op` as `slope * input + offset`.
struct Affine {
  mlir::Operation* op;
  mlir::Value input;
  double slope;
  double offset;
};

/// Matches a sum, product or quotient with a scalar constant.
std::optional<Affine> affineOf(mlir::Value value);

/// Whether the op only selects, copies or converts elements. It may be null.
inline bool onlyMovesElements(mlir::Operation* op) {
  return mlir::isa_and_present<nn::ReshapeOp, nn::TransposeOp, nn::SliceOp, nn::ConcatOp, nn::PadOp,
                               nn::BroadcastOp, nn::GatherOp, nn::CastOp, nn::DequantizeOp>(op);
}

/// For an op that replaces all those between `inputs` and `result`.
mlir::Location locationBetween(mlir::ValueRange inputs, mlir::Value result);

}  // namespace quench::transforms
