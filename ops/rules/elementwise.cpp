#include <cmath>

#include "ops/rules/rules.h"

namespace quench::ops::rules {
namespace {

Status checkQuantizationOperands(Operands operands, int64_t axis) {
  QUENCH_TRY(checkCount(operands, 3));
  const Shape& shape = operands[1].shape;
  QUENCH_TRY(checkElement(operands[1], {ElementType::f32}, "the scale"));
  QUENCH_TRY(checkElement(
      operands[2],
      {ElementType::i8, ElementType::u8, ElementType::i16, ElementType::u16, ElementType::i32},
      "the zero point"));
  QUENCH_REQUIRE(operands[2].shape == shape, "the scale has shape ", shape,
                 " but the zero point has ", operands[2].shape);
  if (!shape.empty()) {
    QUENCH_TRY(checkAxis(axis, operands[0].rank()));
    QUENCH_REQUIRE(shape.size() == 1 && mayEqual(shape[0], operands[0].shape[axis]),
                   "a scale of shape ", shape, " does not match axis ", axis, " of ", operands[0]);
  }
  return {};
}

Status checkArithmetic(BinaryKind kind, const TensorType& type) {
  using enum BinaryKind;
  const bool isLogic = kind == bit_and || kind == bit_or || kind == bit_xor;
  if (isLogic && type.element == ElementType::boolean) {
    return {};
  }
  QUENCH_REQUIRE(isInteger(type.element) || !(isLogic || kind == shift_left || kind == shift_right),
                 "'", kind, "' needs integers, not ", type.element);
  return checkNumeric(type);
}

}  // namespace

Result<TensorType> infer(const Unary& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  QUENCH_TRY(checkNumeric(operands[0]));
  const bool takesIntegers = op.kind == UnaryKind::abs || op.kind == UnaryKind::neg ||
                             op.kind == UnaryKind::sign || op.kind == UnaryKind::clamp;
  QUENCH_REQUIRE(takesIntegers || isFloat(operands[0].element), "'", op.kind,
                 "' needs a float input, not ", operands[0].element);
  QUENCH_REQUIRE(!std::isnan(op.alpha) && !std::isnan(op.beta), "a parameter is NaN");
  QUENCH_REQUIRE(op.kind != UnaryKind::clamp || op.alpha <= op.beta, "the limits ", op.alpha,
                 " and ", op.beta, " are out of order");
  return operands[0];
}

Result<TensorType> infer(const Binary& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 2));
  QUENCH_TRY(checkArithmetic(op.kind, operands[0]));
  QUENCH_TRY(checkElement(operands[1], {operands[0].element}, "the right operand"));
  TensorType result{operands[0].element, {}};
  QUENCH_ASSIGN(result.shape, broadcastShapes(operands[0].shape, operands[1].shape));
  if (op.rescale) {
    QUENCH_REQUIRE(op.kind == BinaryKind::add || op.kind == BinaryKind::mul, "'", op.kind,
                   "' takes no rescale");
    QUENCH_ASSIGN(result.element,
                  checkRescale(*op.rescale, operands, op.kind == BinaryKind::add ? 2 : 1));
  }
  return result;
}

Result<TensorType> infer(const Compare&, Operands operands) {
  QUENCH_TRY(checkCount(operands, 2));
  QUENCH_TRY(checkNumeric(operands[0]));
  QUENCH_TRY(checkElement(operands[1], {operands[0].element}, "the right operand"));
  QUENCH_ASSIGN(const Shape shape, broadcastShapes(operands[0].shape, operands[1].shape));
  return TensorType{ElementType::boolean, shape};
}

Result<TensorType> infer(const Select&, Operands operands) {
  QUENCH_TRY(checkCount(operands, 3));
  QUENCH_TRY(checkElement(operands[0], {ElementType::boolean}, "the condition"));
  QUENCH_TRY(checkElement(operands[2], {operands[1].element}, "the second choice"));
  QUENCH_ASSIGN(const Shape choices, broadcastShapes(operands[1].shape, operands[2].shape));
  QUENCH_ASSIGN(const Shape shape, broadcastShapes(operands[0].shape, choices));
  return TensorType{operands[1].element, shape};
}

Result<TensorType> infer(const Cast& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  return TensorType{op.to, operands[0].shape};
}

Result<TensorType> infer(const Bitcast& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  QUENCH_REQUIRE(byteWidth(op.to) == byteWidth(operands[0].element), operands[0].element, " and ",
                 op.to, " differ in width");
  return TensorType{op.to, operands[0].shape};
}

Result<TensorType> infer(const Lookup&, Operands operands) {
  QUENCH_TRY(checkCount(operands, 2));
  QUENCH_TRY(checkElement(operands[0], {ElementType::i8}));
  QUENCH_TRY(checkElement(operands[1], {ElementType::i8, ElementType::f32}, "the table"));
  QUENCH_REQUIRE(operands[1].shape == Shape{256}, "the table must have shape [256], not ",
                 operands[1].shape);
  return TensorType{operands[1].element, operands[0].shape};
}

Result<TensorType> infer(const Quantize& op, Operands operands) {
  QUENCH_TRY(checkQuantizationOperands(operands, op.axis));
  QUENCH_TRY(checkElement(operands[0], {ElementType::f32}));
  QUENCH_REQUIRE(operands[2].element != ElementType::i32, "cannot quantize to i32");
  return TensorType{operands[2].element, operands[0].shape};
}

Result<TensorType> infer(const Dequantize& op, Operands operands) {
  QUENCH_TRY(checkQuantizationOperands(operands, op.axis));
  QUENCH_TRY(checkElement(operands[0], {operands[2].element}));
  return TensorType{ElementType::f32, operands[0].shape};
}

}  // namespace quench::ops::rules
