#include "ops/rules/rules.h"

namespace quench::ops::rules {

Result<TensorType> infer(const Reshape& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  QUENCH_REQUIRE(mayEqual(elementCount(operands[0].shape), elementCount(op.shape)),
                 "cannot reshape ", operands[0].shape, " to ", op.shape);
  return TensorType{operands[0].element, op.shape};
}

Result<TensorType> infer(const Transpose& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  QUENCH_REQUIRE(
      std::ranges::is_permutation(op.permutation, identityPermutation(operands[0].rank())),
      op.permutation, " is not a permutation of the axes of ", operands[0].shape);
  return TensorType{operands[0].element, permute(operands[0].shape, op.permutation)};
}

Result<TensorType> infer(const Slice& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  const Shape& input = operands[0].shape;
  QUENCH_TRY(checkLength("starts", op.starts.size(), input.size()));
  QUENCH_TRY(checkLength("steps", op.steps.size(), input.size()));
  QUENCH_TRY(checkLength("shape", op.shape.size(), input.size()));
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t step = op.steps[axis];
    const int64_t longest = std::max<int64_t>(input[axis].bounds().high, 1);
    QUENCH_REQUIRE(step != 0 && step >= -longest && step <= longest, "the steps ", op.steps,
                   " do not suit ", input);
    if (mayEqual(op.shape[axis], 0)) {
      continue;
    }
    for (const Dim& position : {op.starts[axis], op.starts[axis] + (op.shape[axis] - 1) * step}) {
      QUENCH_REQUIRE(mayBeAtMost(0, position) && mayBeAtMost(position, input[axis] - 1),
                     "position ", position, " is outside axis ", axis, " of ", input);
    }
  }
  return TensorType{operands[0].element, op.shape};
}

Result<TensorType> infer(const Concat& op, Operands operands) {
  QUENCH_REQUIRE(!operands.empty(), "there is nothing to join");
  QUENCH_TRY(checkAxis(op.axis, operands[0].rank()));
  TensorType result = operands[0];
  for (const TensorType& operand : operands.subspan(1)) {
    bool fits = operand.element == result.element && operand.rank() == result.rank();
    for (int64_t axis = 0; fits && axis < std::ssize(result.shape); ++axis) {
      fits = axis == op.axis || mayEqual(operand.shape[axis], result.shape[axis]);
    }
    QUENCH_REQUIRE(fits, "cannot join ", operands[0], " and ", operand, " along axis ", op.axis);
    result.shape[op.axis] = result.shape[op.axis] + operand.shape[op.axis];
  }
  return result;
}

Result<TensorType> infer(const Pad& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 2));
  TensorType result = operands[0];
  QUENCH_REQUIRE((operands[1] == TensorType{result.element, {}}), "the fill must be a scalar of ",
                 result.element, ", not ", operands[1]);
  QUENCH_TRY(checkLength("before", op.before.size(), result.rank()));
  QUENCH_TRY(checkLength("after", op.after.size(), result.rank()));
  for (size_t axis = 0; axis < result.rank(); ++axis) {
    QUENCH_REQUIRE(mayBeAtMost(0, op.before[axis]) && mayBeAtMost(0, op.after[axis]), "the pads ",
                   op.before, " and ", op.after, " must not be negative");
    const Dim padded = result.shape[axis] + op.before[axis] + op.after[axis];
    QUENCH_REQUIRE(op.mode == PadMode::constant || result.shape[axis] != 0 || padded == 0, "mode '",
                   op.mode, "' cannot pad the empty axis ", axis);
    result.shape[axis] = padded;
  }
  return result;
}

Result<TensorType> infer(const Broadcast& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 1));
  const Shape& input = operands[0].shape;
  QUENCH_TRY(checkLength("shape", op.shape.size(), input.size()));
  for (size_t axis = 0; axis < input.size(); ++axis) {
    QUENCH_REQUIRE(mayEqual(input[axis], 1) || mayEqual(input[axis], op.shape[axis]),
                   "cannot broadcast ", input, " to ", op.shape);
  }
  return TensorType{operands[0].element, op.shape};
}

Result<TensorType> infer(const Gather& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 2));
  QUENCH_TRY(checkAxis(op.axis, operands[0].rank()));
  QUENCH_TRY(checkElement(operands[1], {ElementType::i32, ElementType::i64}, "the indices"));
  const size_t rank = operands[0].rank() - 1 + operands[1].rank();
  QUENCH_REQUIRE(rank <= kMaxRank, "the result has rank ", rank, ", above the limit of ", kMaxRank);
  TensorType result = operands[0];
  result.shape.erase(op.axis);
  for (size_t axis = 0; axis < operands[1].rank(); ++axis) {
    result.shape.insert(op.axis + axis, operands[1].shape[axis]);
  }
  return result;
}

Result<TensorType> infer(const Scatter& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 3));
  if (op.kind != ScatterKind::replace) {
    QUENCH_TRY(checkNumeric(operands[0]));
  }
  QUENCH_REQUIRE(operands[1].rank() == 1, "the indices must be a vector, not ", operands[1].shape);
  QUENCH_ASSIGN(const TensorType entries, infer(Gather{}, operands.first(2)));
  QUENCH_TRY(checkType(operands[2], entries, "the updates"));
  return operands[0];
}

Result<TensorType> infer(const Iota& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 0));
  QUENCH_TRY(checkLength("range", op.range.size(), 2));
  return TensorType{ElementType::i64, {op.range[1] - op.range[0]}};
}

}  // namespace quench::ops::rules
