// Core ops as functions and operators on values, with ONNX's broadcasting and negative axes. This
// is the language that importers are written in.
#pragma once

#include "frontend/value.h"

namespace quench::frontend {

Values emitAll(const ops::Op& op, const Values& operands);
inline Value emit(const ops::Op& op, const Values& operands) { return emitAll(op, operands)[0]; }

//===-- Constants -----------------------------------------------------------------------------===//

Value constant(Builder& builder, ops::Tensor tensor);
/// A vector of i64.
Value integers(Builder& builder, const Dims& elements);
/// A number with the element type of `like`, repeated to fill a shape.
Value filled(Value like, double number, const Dims& shape = {});
/// A size as a scalar with the element type of `like`.
Value sizeLike(Value like, const Dim& size);
/// The i64 vector 0, 1, ..., count - 1.
Value iota(Builder& builder, const Dim& count);
/// The positions along one axis of `x`, shaped to broadcast with it.
Value positionsAlong(Value x, int64_t axis);

//===-- Elementwise ---------------------------------------------------------------------------===//

Value cast(Value x, ElementType to);
Value unary(ops::UnaryKind kind, Value x, float alpha = 0, float beta = 0);
Value binary(ops::BinaryKind kind, Value left, Value right);
/// Of a float.
Value power(Value base, double exponent);
/// Applies an elementwise op to operands of any ranks.
Value broadcasting(const ops::Op& op, Values operands);

inline Value operator+(Value a, Value b) { return binary(ops::BinaryKind::add, a, b); }
inline Value operator-(Value a, Value b) { return binary(ops::BinaryKind::sub, a, b); }
inline Value operator*(Value a, Value b) { return binary(ops::BinaryKind::mul, a, b); }
inline Value operator/(Value a, Value b) { return binary(ops::BinaryKind::div, a, b); }
inline Value operator+(Value a, double b) { return b == 0 ? a : a + filled(a, b); }
inline Value operator-(Value a, double b) { return b == 0 ? a : a - filled(a, b); }
inline Value operator*(Value a, double b) { return b == 1 ? a : a * filled(a, b); }
inline Value operator/(Value a, double b) { return b == 1 ? a : a / filled(a, b); }
inline Value operator-(Value x) { return unary(ops::UnaryKind::neg, x); }
inline Value sqrt(Value x) { return unary(ops::UnaryKind::sqrt, x); }
inline Value exp(Value x) { return unary(ops::UnaryKind::exp, x); }
inline Value log(Value x) { return unary(ops::UnaryKind::log, x); }
inline Value abs(Value x) { return unary(ops::UnaryKind::abs, x); }
inline Value floor(Value x) { return unary(ops::UnaryKind::floor, x); }
inline Value min(Value a, Value b) { return binary(ops::BinaryKind::min, a, b); }
inline Value max(Value a, Value b) { return binary(ops::BinaryKind::max, a, b); }

inline Value equal(Value a, Value b) {
  return broadcasting(ops::Compare{ops::CompareKind::equal}, {a, b});
}
inline Value less(Value a, Value b) {
  return broadcasting(ops::Compare{ops::CompareKind::less}, {a, b});
}
inline Value lessOrEqual(Value a, Value b) {
  return broadcasting(ops::Compare{ops::CompareKind::less_equal}, {a, b});
}
inline Value isZero(Value x) { return equal(x, filled(x, 0)); }
inline Value both(Value a, Value b) { return binary(ops::BinaryKind::bit_and, a, b); }
inline Value isBetween(Value x, Value low, Value high) {
  return both(lessOrEqual(low, x), lessOrEqual(x, high));
}
inline Value select(Value condition, Value a, Value b) {
  return broadcasting(ops::Select{}, {condition, a, b});
}
inline Value select(Value condition, Value a, double b) {
  return select(condition, a, filled(a, b));
}

//===-- Products and reductions ---------------------------------------------------------------===//

/// With NumPy's rules for vectors and batches. A product with one constant matrix is a linear op.
Value matmul(Value left, Value right);
/// The axes may come in any order, and stay with size one.
Value reduce(ops::ReduceKind kind, Value x, const Integers& axes);
/// The position of the first largest or smallest element along an axis, which stays with size one.
Value argBest(Value x, int64_t axis, bool largest = true);
/// The numbers from `first` up to but not including `end`.
Integers axesBetween(int64_t first, int64_t end);

//===-- Data movement -------------------------------------------------------------------------===//

Value reshape(Value x, const Dims& shape);
inline Value flatten(Value x) { return reshape(x, {x.size()}); }
/// Puts axes of size one in front until `x` has at least this rank.
Value withRank(Value x, int64_t rank);
/// Shapes a vector so that it broadcasts along one axis of a tensor of the given rank.
Value alongAxis(Value vector, int64_t axis, int64_t rank);
/// The axes are positions in the result.
Value unsqueeze(Value x, const Integers& axes);
Value squeeze(Value x, const Integers& axes);
/// Merges the axes before `axis` into one, and the others into another.
Value toMatrix(Value x, int64_t axis);
Value transpose(Value x, const Integers& permutation);
Value moveAxis(Value x, int64_t from, int64_t to);
Value broadcast(Value x, const Dims& shape);
/// `count` elements along one axis.
Value slice(Value x, int64_t axis, const Dim& start, const Dim& count, int64_t step = 1);
Value concat(const Values& parts, int64_t axis);
Value reverse(Value x, int64_t axis);
/// Extends one axis with a number.
Value pad(Value x, int64_t axis, const Dim& before, const Dim& after, double fill = 0);
/// Entry `index` along an axis, without that axis.
Value entry(Value x, int64_t axis, const Dim& index);
/// Joins tensors along a new axis.
Value stack(Values parts, int64_t axis);
Value gather(Value x, Value indices, int64_t axis);

}  // namespace quench::frontend
