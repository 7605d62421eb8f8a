#include "ops/rules/rules.h"
#include "ops/symbols.h"

namespace quench::ops::rules {
namespace {

TensorType scalar(ElementType element) { return {element, {}}; }

}  // namespace

Result<TensorType> infer(const Measure& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  QUENCH_TRY(checkType(operands[0], scalar(ElementType::i64), "the size"));
  QUENCH_TRY(checkLength("symbol", op.symbol.size(), 1));
  QUENCH_REQUIRE(op.symbol[0].isConstant() || asSymbol(op.symbol[0]), op.symbol[0],
                 " is not a symbol");
  return operands[0];
}

Result<ResultTypes> infer(const Find&, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  QUENCH_TRY(checkElement(operands[0], {ElementType::boolean}));
  QUENCH_REQUIRE(operands[0].rank() == 1, "the input must be a vector, not ", operands[0].shape);
  return ResultTypes{{ElementType::i64, operands[0].shape}, scalar(ElementType::i64)};
}

Result<ResultTypes> infer(const Suppress& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 5));
  QUENCH_TRY(checkElement(operands[1], {ElementType::f32}, "the scores"));
  const Shape& scores = operands[1].shape;
  QUENCH_REQUIRE(scores.size() == 3, "the scores must have rank 3, not ", scores);
  QUENCH_TRY(checkType(operands[0], {ElementType::f32, {scores[0], scores[2], 4}}, "the boxes"));
  QUENCH_TRY(checkType(operands[2], scalar(ElementType::i64), "the limit"));
  QUENCH_TRY(checkType(operands[3], scalar(ElementType::f32), "the overlap threshold"));
  QUENCH_TRY(checkType(operands[4], scalar(ElementType::f32), "the score threshold"));
  QUENCH_REQUIRE(op.capacity >= 0 && op.capacity <= kMaxElements, "a capacity of ", op.capacity,
                 " is out of range");
  const Dim rows = scores[0] * scores[1] * min(scores[2], op.capacity);
  return ResultTypes{
      {ElementType::i64, {rows, 3}}, scalar(ElementType::i64), {ElementType::i64, {scores[2]}}};
}

Result<TensorType> infer(const Choose& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 3));
  QUENCH_TRY(checkType(operands[0], scalar(ElementType::boolean), "the condition"));
  QUENCH_TRY(checkElement(operands[2], {operands[1].element}, "the second choice"));
  QUENCH_TRY(checkLength("shape", op.shape.size(), operands[1].rank()));
  QUENCH_TRY(checkLength("shape", op.shape.size(), operands[2].rank()));
  return TensorType{operands[1].element, op.shape};
}

Result<TensorType> infer(const Expect&, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  QUENCH_TRY(checkType(operands[0], scalar(ElementType::boolean), "the condition"));
  return operands[0];
}

}  // namespace quench::ops::rules
