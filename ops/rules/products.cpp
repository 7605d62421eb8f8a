#include "ops/rules/rules.h"

namespace quench::ops::rules {
namespace {

/// Checks what all ops with weights share, and gives the result's element type.
Result<ElementType> checkWeighted(const std::optional<Rescale>& rescale, Operands operands,
                                  int64_t groups) {
  QUENCH_TRY(checkCount(operands, rescale ? 4 : 3));
  const TensorType& input = operands[0];
  const TensorType& weights = operands[1];
  QUENCH_REQUIRE(input.rank() >= 1, "the input is a scalar");
  QUENCH_REQUIRE(weights.rank() >= 2 && isStatic(weights.shape) && weights.byteSize() > 0,
                 "the weights need a static, non-empty shape of rank 2 or more, not ",
                 weights.shape);
  const int64_t outputs = weights.shape[0].value();
  QUENCH_REQUIRE(groups >= 1 && outputs % groups == 0, outputs,
                 " output channels do not divide into ", groups, " groups");
  QUENCH_REQUIRE(mayEqual(input.shape.back(), weights.shape.back() * groups), "the input has ",
                 input.shape.back(), " channels, but the weights expect ",
                 weights.shape.back() * groups);
  for (const TensorType& vector : operands.subspan(2)) {
    QUENCH_REQUIRE(vector.shape == Shape{outputs}, "the bias and scale must have shape [", outputs,
                   "], not ", vector.shape);
  }
  QUENCH_TRY(checkElement(weights, {rescale ? ElementType::i8 : ElementType::f32}, "the weights"));
  QUENCH_TRY(
      checkElement(operands[2], {rescale ? ElementType::i32 : ElementType::f32}, "the bias"));
  if (!rescale) {
    QUENCH_TRY(checkElement(input, {ElementType::f32, ElementType::f16}));
    return ElementType::f32;
  }
  QUENCH_TRY(checkElement(operands[3], {ElementType::f32}, "the scale"));
  return checkWeightedRescale(*rescale, input);
}

}  // namespace

Result<TensorType> infer(const Conv& op, Operands operands) {
  QUENCH_ASSIGN(const ElementType element, checkWeighted(op.rescale, operands, op.groups));
  const Extents weights = extentsOf(operands[1].shape);
  QUENCH_ASSIGN(Shape shape,
                slideWindow(op.window, spatialAxes(weights), operands[0].shape, false));
  shape.back() = weights[0];
  return TensorType{element, shape};
}

Result<TensorType> infer(const ConvTranspose& op, Operands operands) {
  QUENCH_ASSIGN(const ElementType element, checkWeighted(op.rescale, operands, op.groups));
  const Extents weights = extentsOf(operands[1].shape);
  const auto size = spatialAxes(weights);
  const Window& window = op.window;
  QUENCH_TRY(checkWindow(window, size, -kMaxWindowExtent));
  QUENCH_REQUIRE(window.padding == Padding::given, "the pads must be given");
  Shape shape = operands[0].shape;
  QUENCH_REQUIRE(shape.size() == weights.size(), "the input ", shape, " and the weights ", weights,
                 " differ in rank");
  for (size_t axis = 0; axis < size.size(); ++axis) {
    const int64_t reach = (size[axis] - 1) * window.dilations[axis] + 1;
    shape[axis + 1] = (shape[axis + 1] - 1) * window.strides[axis] + reach -
                      window.padsBefore[axis] - window.padsAfter[axis];
  }
  shape.back() = weights[0];
  return TensorType{element, shape};
}

Result<TensorType> infer(const Linear& op, Operands operands) {
  QUENCH_ASSIGN(const ElementType element, checkWeighted(op.rescale, operands, 1));
  QUENCH_REQUIRE(operands[1].rank() == 2, "the weights must have rank 2, not ", operands[1].shape);
  Shape shape = operands[0].shape;
  shape.back() = operands[1].shape[0];
  return TensorType{element, shape};
}

Result<TensorType> infer(const MatMul& op, Operands operands) {
  QUENCH_TRY(checkCount(operands, 2));
  QUENCH_TRY(checkNumeric(operands[0]));
  QUENCH_TRY(checkElement(operands[1], {operands[0].element}, "the right operand"));
  const Shape& left = operands[0].shape;
  const Shape& right = operands[1].shape;
  const size_t rank = left.size();
  QUENCH_REQUIRE(rank >= 2 && right.size() == rank && mayEqual(left[rank - 1], right[rank - 2]),
                 "cannot multiply ", left, " by ", right);
  TensorType result{operands[0].element, {}};
  QUENCH_ASSIGN(result.shape,
                broadcastShapes(std::span(left).first(rank - 2), std::span(right).first(rank - 2)));
  result.shape.push_back(left[rank - 2]);
  result.shape.push_back(right[rank - 1]);
  if (op.rescale) {
    QUENCH_ASSIGN(result.element, checkRescale(*op.rescale, operands, 1));
  }
  return result;
}

}  // namespace quench::ops::rules
