// Ops that make a tensor from attributes and shapes.
#include <cmath>

#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

template <class T>
Value vectorOf(const Node& node, const std::vector<T>& elements) {
  return constant(node.builder(), ops::Tensor::of({std::ssize(elements)}, elements));
}

Values importConstant(const Node& node) {
  if (node.has("value_int")) {
    return {reshape(vectorOf<int64_t>(node, {node.integer("value_int")}), {})};
  }
  if (node.has("value_float")) {
    return {reshape(vectorOf<float>(node, {node.real("value_float")}), {})};
  }
  if (node.has("value_ints")) {
    return {vectorOf(node, node.integers("value_ints"))};
  }
  if (node.has("value_floats")) {
    return {vectorOf(node, node.reals("value_floats"))};
  }
  require(!node.has("value_string") && !node.has("value_strings"), "strings are not supported");
  return {node.tensor(node.has("sparse_value") ? "sparse_value" : "value")};
}

Values importConstantOfShape(const Node& node) {
  const Value fill = node.has("value") ? node.tensor("value") : vectorOf<float>(node, {0});
  return {broadcast(reshape(fill, {}), node.knownDims(0))};
}

Values importShape(const Node& node) {
  const Value x = node.input(0);
  const auto position = [&](int64_t axis) {
    return x.shape().begin() + std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const auto first = position(node.integer("start", 0));
  const auto last = std::max(first, position(node.integer("end", x.rank())));
  return {integers(node.builder(), Dims(first, last))};
}

Values importSize(const Node& node) {
  return {reshape(integers(node.builder(), {node.input(0).size()}), {})};
}

Dim rangeLength(const Node& node) {
  const auto whole = [&](size_t index) {
    require(node.input(index).size() == 1, "'start', 'limit' and 'delta' must be scalars");
    return node.input(index).contents();
  };
  const std::optional<Dims> start = whole(0);
  const std::optional<Dims> limit = whole(1);
  const bool deltaIsWhole = whole(2).has_value();
  const double delta = node.knownReals(2)[0];
  require(delta != 0, "'delta' is zero");
  if (start && limit && deltaIsWhole) {
    const Dim distance = (limit->front() - start->front()) * (delta < 0 ? -1 : 1);
    return max(ceilDiv(distance, static_cast<int64_t>(std::min(std::abs(delta), 0x1p62))), 0);
  }
  const double first = node.knownReals(0)[0];
  const double length = std::ceil((node.knownReals(1)[0] - first) / delta);
  require(length <= ops::kMaxElements, "the range has ", length, " elements");
  return static_cast<int64_t>(std::max(length, 0.0));
}

Values importRange(const Node& node) {
  const Value steps = cast(iota(node.builder(), rangeLength(node)), node.input(0).element());
  const Value start = reshape(node.input(0), {});
  const Value delta = reshape(node.input(2), {});
  const Value distances = delta.scalar() == 1 ? steps : steps * delta;
  return {start.scalar() == 0 ? distances : distances + start};
}

Values importEyeLike(const Node& node) {
  const Value x = node.input(0);
  require(x.rank() == 2, "the input must be a matrix, not ", x.shape());
  const Value diagonals = positionsAlong(x, 1) - positionsAlong(x, 0);
  return {cast(equal(diagonals, sizeLike(diagonals, node.integer("k"))),
               node.has("dtype") ? node.elementType("dtype") : x.element())};
}

}  // namespace

Operators constantOperators() {
  return {
      {"Constant", importConstant},
      {"ConstantOfShape", importConstantOfShape, "Constant `input`"},
      {"EyeLike", importEyeLike, "", Halves::kept},
      {"Range", importRange, "Constant inputs"},
      {"Shape", importShape, "", Halves::kept},
      {"Size", importSize, "", Halves::kept},
  };
}

}  // namespace quench::frontend
