// Ops that make a tensor from attributes and shapes.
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

}  // namespace

Operators constantOperators() {
  return {
      {"Constant", importConstant},
      {"ConstantOfShape", importConstantOfShape, "Constant `input`"},
      {"Shape", importShape, "", Halves::kept},
      {"Size", importSize, "", Halves::kept},
  };
}

}  // namespace quench::frontend
