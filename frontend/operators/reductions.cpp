// Reductions over whole axes.
#include "frontend/operators/table.h"
#include "frontend/run_time.h"

namespace quench::frontend {
namespace {

using ops::ReduceKind;
using ops::UnaryKind;

template <ReduceKind Kind>
Value plain(Value x, const Integers& axes) {
  if (x.element() == ElementType::boolean) {
    return cast(reduce(Kind, cast(x, ElementType::u8), axes), ElementType::boolean);
  }
  return reduce(Kind, x, axes);
}

Value sum(Value x, const Integers& axes) { return reduce(ReduceKind::sum, x, axes); }
Value sumOfSquares(Value x, const Integers& axes) { return sum(x * x, axes); }
Value normL1(Value x, const Integers& axes) { return sum(abs(x), axes); }
Value normL2(Value x, const Integers& axes) { return sqrt(sumOfSquares(x, axes)); }
Value logSum(Value x, const Integers& axes) { return log(sum(x, axes)); }

Value logSumExp(Value x, const Integers& axes) {
  // The shift is kept finite, so that infinities do not turn into NaN.
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Value shift =
      unary(UnaryKind::clamp, reduce(ReduceKind::max, x, axes), -kLargest, kLargest);
  return logSum(exp(x - shift), axes) + shift;
}

using Reduction = Value (*)(Value, const Integers&);

/// For a reduction whose steps exist only on floats.
template <Reduction Function>
Value throughFloat(Value x, const Integers& axes) {
  return ops::isFloat(x.element()) ? Function(x, axes)
                                   : cast(Function(cast(x, ElementType::f64), axes), x.element());
}

template <Reduction Function>
Values importReduction(const Node& node) {
  const Value x = node.input(0);
  Integers axes = node.attributeOrInput("axes", 1).value_or(Integers());
  if (axes.empty() && !node.flag("noop_with_empty_axes")) {
    axes = axesBetween(0, x.rank());
  }
  const Value reduced = Function(x, axes);
  return {node.flag("keepdims") ? reduced : squeeze(reduced, axes)};
}

template <ReduceKind Kind>
Values importGlobalPool(const Node& node) {
  return {reduce(Kind, node.input(0), axesBetween(2, node.input(0).rank()))};
}

Values importGlobalLpPool(const Node& node) {
  const Value x = node.input(0);
  const auto p = static_cast<double>(node.integer("p"));
  return {power(sum(power(abs(x), p), axesBetween(2, x.rank())), 1 / p)};
}

template <bool Largest>
Values importArgBest(const Node& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis");
  Value positions;
  if (node.flag("select_last_index")) {
    const Value fromEnd = argBest(reverse(x, axis), axis, Largest);
    positions = sizeLike(fromEnd, x.dim(axis) - 1) - fromEnd;
  } else {
    positions = argBest(x, axis, Largest);
  }
  return {node.flag("keepdims") ? positions : squeeze(positions, {axis})};
}

Values importTopK(const Node& node) {
  const int64_t axis = node.integer("axis");
  const Value lines = moveAxis(node.input(0), axis, -1);
  ops::TopK op{lines.type().shape, node.integer("largest", 1) != 0};
  op.shape.back() = node.opset() < 10
                        ? Dim(node.integer("k"))
                        : measure(node.input(1), "k", {0, lines.dim(-1).bounds().high});
  const Values best = emitAll(op, {lines});
  return {moveAxis(best[0], -1, axis), moveAxis(best[1], -1, axis)};
}

template <ReduceKind Kind>
Values importCumulative(const Node& node) {
  Value x = node.input(0);
  const int64_t axis = x.axis(node.knownInteger(1));
  const auto inOrder = [&](Value value) {
    return node.flag("reverse") ? reverse(value, axis) : value;
  };
  x = inOrder(x);
  if (node.flag("exclusive")) {
    x = slice(pad(x, axis, 1, 0, Kind == ReduceKind::product ? 1 : 0), axis, 0, x.dim(axis));
  }
  return {inOrder(emit(ops::Cumulate{Kind, axis}, {x}))};
}

}  // namespace

Operators reductionOperators() {
  constexpr std::string_view kAxes = "Constant `axes`";
  return {
      {"ArgMax", importArgBest<true>},
      {"ArgMin", importArgBest<false>},
      {"CumProd", importCumulative<ReduceKind::product>, "Constant `axis`"},
      {"CumSum", importCumulative<ReduceKind::sum>, "Constant `axis`"},
      {"GlobalAveragePool", importGlobalPool<ReduceKind::mean>},
      {"GlobalLpPool", importGlobalLpPool},
      {"GlobalMaxPool", importGlobalPool<ReduceKind::max>},
      {"NegativeLogLikelihoodLoss", byDefinition},
      {"ReduceL1", importReduction<normL1>, kAxes},
      {"ReduceL2", importReduction<throughFloat<normL2>>, kAxes},
      {"ReduceLogSum", importReduction<throughFloat<logSum>>, kAxes},
      {"ReduceLogSumExp", importReduction<throughFloat<logSumExp>>, kAxes},
      {"ReduceMax", importReduction<plain<ReduceKind::max>>, kAxes},
      {"ReduceMean", importReduction<plain<ReduceKind::mean>>, kAxes},
      {"ReduceMin", importReduction<plain<ReduceKind::min>>, kAxes},
      {"ReduceProd", importReduction<plain<ReduceKind::product>>, kAxes},
      {"ReduceSum", importReduction<sum>, kAxes},
      {"ReduceSumSquare", importReduction<sumOfSquares>, kAxes},
      {"SoftmaxCrossEntropyLoss", byDefinition},
      {"TopK", importTopK},
  };
}

}  // namespace quench::frontend
