// Softmax and the normalizations.
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

using ops::ReduceKind;

Value softmax(Value x, int64_t axis) { return emit(ops::Softmax{axis}, {x}); }

Value logSoftmax(Value x, int64_t axis) {
  const Value shifted = x - reduce(ReduceKind::max, x, {axis});
  return shifted - log(reduce(ReduceKind::sum, exp(shifted), {axis}));
}

/// Before opset 13, these ops work on all the axes from `axis` on at once.
template <Value (*Function)(Value, int64_t)>
Values importAlongAxis(const Node& node) {
  const Value x = node.input(0);
  const int64_t axis = x.axis(node.integer("axis"));
  if (node.opset() >= 13 || ops::elementCount(std::span(x.shape()).subspan(axis + 1)) == 1) {
    return {Function(x, axis)};
  }
  return {reshape(Function(toMatrix(x, axis), 1), x.shape())};
}

Values importBatchNormalization(const Node& node) {
  require(!node.flag("training_mode") && !node.hasOutput(1),
          "training mode is not supported; export the model for inference");
  const Value x = node.input(0);
  // With `spatial` 0, which went in opset 9, the statistics cover more axes than the channels.
  const auto statistic = [&](size_t index) {
    const Value value = cast(node.input(index), x.element());
    return unsqueeze(value, axesBetween(value.rank(), x.rank() - 1));
  };
  const Value factor = statistic(1) / sqrt(statistic(4) + node.real("epsilon"));
  const Value offset = statistic(2) - statistic(3) * factor;
  return {x * factor + offset};
}

}  // namespace

Operators normalizationOperators() {
  return {
      {"BatchNormalization", importBatchNormalization, "Inference only"},
      {"LogSoftmax", importAlongAxis<logSoftmax>},
      {"Softmax", importAlongAxis<softmax>},
  };
}

}  // namespace quench::frontend
