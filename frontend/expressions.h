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

//===-- Elementwise ---------------------------------------------------------------------------===//

Value cast(Value x, ElementType to);
Value unary(ops::UnaryKind kind, Value x, float alpha = 0, float beta = 0);
Value binary(ops::BinaryKind kind, Value left, Value right);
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

//===-- Products and reductions ---------------------------------------------------------------===//

/// With NumPy's rules for vectors and batches.
Value matmul(Value left, Value right);
/// The axes may come in any order, and stay with size one.
Value reduce(ops::ReduceKind kind, Value x, const Integers& axes);
/// The numbers from `first` up to but not including `end`.
Integers axesBetween(int64_t first, int64_t end);

//===-- Data movement -------------------------------------------------------------------------===//

Value reshape(Value x, const Dims& shape);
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
Value gather(Value x, Value indices, int64_t axis);

}  // namespace quench::frontend
