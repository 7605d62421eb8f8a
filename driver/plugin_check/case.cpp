#include "driver/plugin_check/case.h"

#include <algorithm>
#include <cmath>

#include "driver/plugin_check/numbers.h"
#include "kernels/reference/reference.h"
#include "simulator/simulator.h"
#include "targets/region_graph.h"

namespace quench::driver::plugin_check {
namespace {

using ops::ValueId;

/// For floats that a device may compute in its own way. Another order of sums moves a result by
/// about a hundredth of this, and f16 arithmetic by ten times as much.
constexpr double kRelativeError = 1e-4;

ops::Ints positionOf(int64_t index, const ops::Extents& shape) {
  ops::Ints position = ops::stridesOf(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    position[axis] = index / position[axis] % shape[axis];
  }
  return position;
}

}  // namespace

ValueId Case::addValue(const ops::TensorType& type, Slot slot, bool isConstant) {
  const auto id = static_cast<ValueId>(graph_.values.size());
  slots_.push_back(std::move(slot));
  graph_.values.push_back({text("tensor", id), type});
  if (isConstant) {
    graph_.values[id].constant = {slots_[id].samples[0].view().bytes()};
  }
  return id;
}

Status Case::append(const ops::Graph& sketch, const Numbers& numbers,
                    std::span<const std::optional<ValueId>> operands, Random& random) {
  valuesBeforeLast_ = graph_.values.size();
  NumberDrawer draw(sketch, numbers, random);
  ops::Node node = sketch.nodes[0];
  node.name = text(node.name, "_", graph_.nodes.size());
  const auto given = [&](size_t index) {
    return index < operands.size() ? operands[index] : std::nullopt;
  };

  std::vector<ops::Tensor> first;
  std::vector<int32_t> zeroPoints;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    zeroPoints.push_back(draw.zeroPoint(sketch.typeOf(index).element));
    first.push_back(given(index) ? tensor(*given(index), 0)
                                 : draw.operand(index, zeroPoints[index]));
  }
  if (ops::rescaleOf(node.op)) {
    auto& inputZeroPoints = (*ops::rescaleSlot(node.op))->inputZeroPoints;
    std::copy_n(zeroPoints.begin(), inputZeroPoints.size(), inputZeroPoints.begin());
    QUENCH_TRY(draw.fitScales(node.op, first));
  }

  bool isFromExactFloats = ops::isFloat(first[0].element());
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    if (given(index)) {
      node.inputs[index] = *given(index);
      isFromExactFloats = isFromExactFloats && isExact(*given(index));
      continue;
    }
    const bool isConstant = sketch.values[index].constant.has_value();
    Slot slot{{std::move(first[index])}};
    for (size_t sample = 1; sample < kSamples && !isConstant; ++sample) {
      slot.samples[sample] = draw.operand(index, zeroPoints[index]);
    }
    node.inputs[index] = addValue(sketch.typeOf(index), std::move(slot), isConstant);
  }
  node.fixedOrder = numbers.fixedOrder && isFromExactFloats;
  return simulate(std::move(node));
}

Status Case::simulate(ops::Node node) {
  Slot slot;
  for (size_t sample = 0; sample < kSamples; ++sample) {
    std::vector<ops::TensorView> operands;
    operands.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) {
      operands.push_back(tensor(id, sample));
    }
    QUENCH_ASSIGN(std::vector<ops::Tensor> results, simulator::evaluate(node.op, operands));
    slot.samples[sample] = std::move(results[0]);
  }
  const ops::TensorType type = slot.samples[0].type();
  node.outputs = {addValue(type, std::move(slot), false)};
  slots_.back().slack = slackOf(node);
  graph_.nodes.push_back(std::move(node));
  return {};
}

void Case::undo() {
  graph_.nodes.pop_back();
  graph_.values.resize(valuesBeforeLast_);
  slots_.resize(valuesBeforeLast_);
}

double Case::peakOf(ValueId id) const {
  double peak = 0;
  for (size_t sample = 0; sample < kSamples; ++sample) {
    const ops::TensorView values = tensor(id, sample);
    for (int64_t index = values.size() - 1; index >= 0; --index) {
      peak = std::max(peak, std::abs(ops::elementAsDouble(values, index)));
    }
  }
  return peak;
}

double Case::slackOf(const ops::Node& node) const {
  const ops::Tensor& input = tensor(node.inputs[0], 0);
  const ops::Tensor& result = tensor(node.outputs[0], 0);
  double inherited = 0;
  for (const ValueId id : node.inputs) {
    inherited = std::max(inherited, slots_[id].slack);
  }
  if (ops::isInteger(input.element()) || ops::isInteger(result.element()) ||
      targets::onlyMoves(node.op) || targets::onlySelects(node.op) ||
      (node.fixedOrder && kernels::reference::isReproducible(node.op, input.element()))) {
    return inherited;
  }
  // Terms that cancel leave an error that is large beside their sum.
  double squares = 0;
  for (const double value : result.as<float>()) {
    squares += value * value;
  }
  const double terms = std::max(1.0, static_cast<double>(input.size()) / result.size());
  const double cancelled = (1 + peakOf(node.inputs[0])) * std::sqrt(terms) / 10;
  return inherited + kRelativeError * (std::sqrt(squares / result.size()) + cancelled);
}

Status Case::finish(targets::Layout layout, Random& random) {
  const auto isReordered = [&](ValueId id) {
    return layout == targets::Layout::nchw && graph_.typeOf(id).rank() == 4;
  };
  const ops::Transpose toChannelsFirst{targets::kToChannelsFirst};
  const ops::Transpose toChannelsLast{targets::kToChannelsLast};
  std::vector<bool> isResult(graph_.values.size());
  std::vector<bool> isRead(graph_.values.size());
  for (const ops::Node& node : graph_.nodes) {
    isResult[node.outputs[0]] = true;
    std::ranges::for_each(node.inputs, [&](ValueId id) { isRead[id] = true; });
  }
  for (ValueId id = 0; id < isResult.size(); ++id) {
    if (graph_.values[id].constant || (isResult[id] && isRead[id] && !random.oneIn(4))) {
      continue;
    }
    ValueId port = id;
    if (isReordered(id)) {
      QUENCH_TRY(simulate({text("layout_", id), toChannelsFirst, {id}}));
      port = graph_.nodes.back().outputs[0];
    }
    if (port != id && !isResult[id]) {
      graph_.nodes.pop_back();
      graph_.nodes.insert(graph_.nodes.begin(),
                          {text("layout_", id), toChannelsLast, {port}, {id}});
    }
    (isResult[id] ? graph_.outputs : graph_.inputs).push_back({graph_.values[port].name, port});
  }
  return ops::validate(graph_);
}

Status Case::compare(ValueId id, size_t sample, const ops::TensorView& actual) const {
  const ops::TensorView expected = tensor(id, sample);
  int64_t count = 0;
  int64_t first = 0;
  double largest = 0;
  for (int64_t index = expected.size() - 1; index >= 0; --index) {
    const double right = ops::elementAsDouble(expected, index);
    const double error = std::abs(ops::elementAsDouble(actual, index) - right);
    if (!(error <= (isExact(id) ? 0 : slots_[id].slack + kRelativeError * std::abs(right)))) {
      ++count;
      first = index;
      largest = std::isnan(error) ? error : std::max(largest, error);
    }
  }
  const auto at = [&](const ops::TensorView& values) {
    return static_cast<float>(ops::elementAsDouble(values, first));
  };
  QUENCH_REQUIRE(count == 0, count, " of ", expected.size(), " elements differ, by up to ",
                 static_cast<float>(largest), ": at ", positionOf(first, expected.shape),
                 " the device gives ", at(actual), " and the simulator ", at(expected),
                 ops::isInteger(expected.element) && largest == 1
                     ? ". Check the rounding against docs/arithmetic.md"
                     : "");
  return {};
}

std::string describe(const ops::Graph& graph, const ops::Node& node) {
  std::string words = text(ops::kindOf(node.op), "(", join(graph.typesOf(node.inputs), ", "),
                           ") -> ", graph.typeOf(node.outputs[0]));
  const auto addField = [&]<class Field>(std::string_view name, const Field& field) {
    if constexpr (!std::is_same_v<Field, std::optional<ops::Rescale>>) {
      words += name == "kind" ? "" : text(", ", name, " ", field);
    }
  };
  ops::Op op = node.op;
  std::visit([&](auto& specific) { specific.fields(addField); }, op);
  return words;
}

}  // namespace quench::driver::plugin_check
