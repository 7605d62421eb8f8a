// Softmax and the normalizations.
#include "frontend/operators/normalization.h"

#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

using ops::ReduceKind;

Value belowMaximum(Value x, int64_t axis) { return x - reduce(ReduceKind::max, x, {axis}); }

Value softmax(Value x, int64_t axis) {
  if (x.element() == ElementType::f32) {
    return emit(ops::Softmax{axis}, {x});
  }
  const Value powers = exp(belowMaximum(x, axis));
  return powers / reduce(ReduceKind::sum, powers, {axis});
}

Value logSoftmax(Value x, int64_t axis) {
  const Value shifted = belowMaximum(x, axis);
  return shifted - log(reduce(ReduceKind::sum, exp(shifted), {axis}));
}

Value hardmax(Value x, int64_t axis) {
  return cast(equal(positionsAlong(x, axis), argBest(x, axis)), x.element());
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

ops::Norm normOf(const Node& node, ops::NormKind kind) {
  return {kind, node.real("epsilon", 1e-5F)};
}

Values importLayerNormalization(const Node& node) {
  const Value x = node.input(0);
  if (x.element() != ElementType::f32) {
    return node.expand();
  }
  const ops::Norm op = normOf(node, ops::NormKind::layer);
  const int64_t axis = x.axis(node.integer("axis", -1));
  const Value y = normalize(op, x, axis, node.input(1), node.optionalInput(2));
  if (node.outputCount() == 1) {
    return {y};
  }
  const Integers axes = axesBetween(axis, x.rank());
  const Value mean = reduce(ReduceKind::mean, x, axes);
  const Value variance = reduce(ReduceKind::mean, power(x - mean, 2), axes);
  return {y, mean, unary(ops::UnaryKind::reciprocal, sqrt(variance + op.epsilon))};
}

Values importRmsNormalization(const Node& node) {
  if (node.input(0).element() != ElementType::f32 || node.input(1).element() != ElementType::f32) {
    return node.expand();
  }
  return {normalize(normOf(node, ops::NormKind::rms), node.input(0), node.integer("axis", -1),
                    node.input(1), {})};
}

/// Normalizes each group of channels. The scale and bias have an entry for each group or channel.
Value normalizeGroups(const Node& node, const Dim& groups) {
  const Value x = node.input(0);
  const Dim area = ops::elementCount(std::span(x.shape()).subspan(x.axis(1) + 1));
  const std::optional<Dim> channels = groups == 0 ? std::nullopt : divideExactly(x.dim(1), groups);
  require(channels.has_value(), x.dim(1), " channels do not divide into ", groups, " groups");
  const auto perChannel = [&](Value vector) {
    if (vector.size() == groups) {
      vector = broadcast(reshape(vector, {groups, 1}), {groups, *channels});
    }
    return alongAxis(vector, 1, x.rank());
  };
  const Value grouped = reshape(x, {x.dim(0), groups, *channels * area});
  const Value normalized = normalize(normOf(node, ops::NormKind::layer), grouped, 2, {}, {});
  return reshape(normalized, x.shape()) * perChannel(node.input(1)) + perChannel(node.input(2));
}

Values importInstanceNormalization(const Node& node) {
  return {normalizeGroups(node, node.input(0).dim(1))};
}
Values importGroupNormalization(const Node& node) {
  return {normalizeGroups(node, node.integer("num_groups"))};
}

Values importLpNormalization(const Node& node) {
  const Value x = node.input(0);
  const auto p = static_cast<double>(node.integer("p"));
  require(p == 1 || p == 2, "'p' is ", p, ", not 1 or 2");
  const Value norm =
      power(reduce(ReduceKind::sum, power(abs(x), p), {node.integer("axis")}), 1 / p);
  return {x / select(isZero(norm), filled(x, 1), norm)};
}

Values importLrn(const Node& node) {
  const Value x = node.input(0);
  const int64_t size = node.integer("size");
  require(size >= 1, "'size' is ", size);
  // The channels become the width of an image, for a pool to average over.
  const Value squares = moveAxis(x * x, 1, -1);
  ops::Pool pool{ops::PoolKind::average, {1, size}, ops::Window::dense(2), false, true};
  pool.window.padsBefore[1] = (size - 1) / 2;
  pool.window.padsAfter[1] = size / 2;
  const Value means = emit(pool, {unsqueeze(toMatrix(squares, -1), {0, 3})});
  const Value energy = moveAxis(reshape(means, squares.shape()), -1, 1);
  return {x / power(energy * node.real("alpha") + node.real("bias"), node.real("beta"))};
}

}  // namespace

Value normalize(const ops::Norm& op, Value x, int64_t axis, Value scale, Value bias) {
  const auto split = x.shape().begin() + x.axis(axis);
  const Dims inner(split, x.shape().end());
  Dims lines(x.shape().begin(), split);
  lines.push_back(ops::elementCount(inner));
  const auto fits = [&](Value value) { return !value || value.rank() <= std::ssize(inner); };
  if (!fits(scale) || !fits(bias)) {
    const Value plain = normalize(op, x, axis, {}, {});
    const Value scaled = scale ? plain * scale : plain;
    return bias ? scaled + bias : scaled;
  }
  const auto vector = [&](Value value, double fallback) {
    return reshape(value ? broadcast(value, inner) : filled(x, fallback, inner), {lines.back()});
  };
  return reshape(emit(op, {reshape(x, lines), vector(scale, 1), vector(bias, 0)}), x.shape());
}

Operators normalizationOperators() {
  return {
      {"BatchNormalization", importBatchNormalization, "Inference only"},
      {"GroupNormalization", importGroupNormalization},
      {"Hardmax", importAlongAxis<hardmax>},
      {"InstanceNormalization", importInstanceNormalization},
      {"LRN", importLrn},
      {"LayerNormalization", importLayerNormalization},
      {"LogSoftmax", importAlongAxis<logSoftmax>},
      {"LpNormalization", importLpNormalization},
      {"MeanVarianceNormalization", byDefinition},
      {"RMSNormalization", importRmsNormalization},
      {"SimplifiedLayerNormalization", importRmsNormalization,
       "ONNX Runtime's name for RMSNormalization"},
      {"Softmax", importAlongAxis<softmax>},
  };
}

}  // namespace quench::frontend
