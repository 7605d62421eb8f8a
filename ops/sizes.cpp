#include "ops/sizes.h"

#include <algorithm>

#include "ops/symbols.h"
#include "ops/type_rules.h"

namespace quench::ops {
namespace {

/// A step that suits the largest input may be longer than this one. It is then never taken.
void shortenSteps(Slice& slice) {
  for (size_t axis = 0; axis < slice.steps.size(); ++axis) {
    slice.steps[axis] = slice.shape[axis].value() > 1 ? slice.steps[axis] : 1;
  }
}

}  // namespace

Sizes::Sizes(const Graph& graph)
    : graph_(graph), symbols_(symbolsOf(graph)), changes_(symbols_.size(), 1) {
  std::ranges::sort(symbols_, {}, &Symbol::name);
  for (const Symbol& symbol : symbols_) {
    values_.push_back({symbol.name, symbol.range.high});
  }
  for (uint32_t input = 0; input < graph.inputs.size(); ++input) {
    const Shape& shape = graph.typeOf(graph.inputs[input].value).shape;
    for (uint32_t axis = 0; axis < shape.size(); ++axis) {
      if (const std::optional<Symbol> symbol = asSymbol(shape[axis])) {
        sources_.push_back({input, axis, indexOf(*symbol)});
      }
    }
  }
  std::ranges::sort(sources_, {}, [](const Source& source) {
    return std::tuple(source.symbol, source.input, source.axis);
  });
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    operands_.reserve(graph.nodes[index].inputs.size());
    if (const std::optional<Symbol> symbol = symbolDefinedBy(graph.nodes[index].op)) {
      measured_[index] = indexOf(*symbol);
    }
  }
}

uint32_t Sizes::indexOf(const Symbol& symbol) const {
  return std::ranges::lower_bound(symbols_, symbol.name, {}, &Symbol::name) - symbols_.begin();
}

void Sizes::set(uint32_t symbol, int64_t value) {
  if (values_[symbol].value != value) {
    values_[symbol].value = value;
    changes_[symbol] = ++now_;
  }
}

Status Sizes::checkInput(const Port& port, const TensorView& tensor) const {
  const TensorType& type = graph_.typeOf(port.value);
  const auto mismatch = [&] {
    return text("input '", port.name, "' is ", type, ", but got ", tensor.type());
  };
  QUENCH_REQUIRE(tensor.element == type.element && tensor.rank() == type.rank(), mismatch());
  for (size_t axis = 0; axis < type.rank(); ++axis) {
    const Interval range = type.shape[axis].bounds();
    QUENCH_REQUIRE(range.contains(tensor.shape[axis]), mismatch(),
                   range.low == range.high
                       ? ""
                       : text("; dimension ", axis, " must be in ", range.low, "..", range.high));
  }
  return {};
}

Status Sizes::bindInputs(std::span<const TensorView> inputs) {
  const std::vector<Port>& ports = graph_.inputs;
  QUENCH_REQUIRE(inputs.size() == ports.size(), "the model has ", ports.size(),
                 ports.size() == 1 ? " input" : " inputs", ", but got ", inputs.size());
  for (size_t index = 0; index < ports.size(); ++index) {
    QUENCH_TRY(checkInput(ports[index], inputs[index]));
  }
  const Source* previous = nullptr;
  for (const Source& source : sources_) {
    const int64_t value = inputs[source.input].shape[source.axis];
    const SymbolValue& known = values_[source.symbol];
    QUENCH_REQUIRE(!previous || previous->symbol != source.symbol || known.value == value, "'",
                   known.name, "' is ", known.value, " in dimension ", previous->axis,
                   " of input '", ports[previous->input].name, "', but ", value, " in dimension ",
                   source.axis, " of input '", ports[source.input].name, "'");
    set(source.symbol, value);
    previous = &source;
  }
  return {};
}

Status Sizes::measure(size_t node, int64_t value) {
  const uint32_t symbol = measured_.find(node)->second;
  const Interval range = symbols_[symbol].range;
  QUENCH_REQUIRE(range.contains(value), "op '", graph_.nodes[node].name, "': '",
                 symbols_[symbol].name, "' is ", value, ", but must be in ", range.low, "..",
                 range.high);
  set(symbol, value);
  return {};
}

Extents Sizes::extentsOf(ValueId value) const {
  Extents extents;
  for (const Dim& dim : graph_.typeOf(value).shape) {
    extents.push_back(std::clamp<int64_t>(dim.evaluate(values_), 0, dim.bounds().high));
  }
  return extents;
}

Status Sizes::checkRule(const Node& node, const Op& op) {
  operands_.clear();
  for (const ValueId input : node.inputs) {
    operands_.push_back({graph_.typeOf(input).element, shapeOf(extentsOf(input))});
  }
  QUENCH_ASSIGN(const ResultTypes results, inferTypes(op, operands_));
  for (size_t index = 0; index < results.size(); ++index) {
    const ValueId planned = node.outputs[index];
    QUENCH_REQUIRE(ops::extentsOf(results[index].shape) == extentsOf(planned), "its result is ",
                   results[index], ", but was planned as ", graph_.typeOf(planned));
  }
  return {};
}

Status Sizes::specialize(const Node& node, Op& op) {
  op = node.op;
  const auto evaluate = [&]<class Field>(std::string_view, Field& field) {
    if constexpr (std::is_same_v<Field, Shape>) {
      for (Dim& dim : field) {
        dim = dim.evaluate(values_);
      }
    }
  };
  std::visit([&](auto& kind) { kind.fields(evaluate); }, op);
  if (auto* slice = std::get_if<Slice>(&op)) {
    shortenSteps(*slice);
  }
  const Status status = checkRule(node, op);
  QUENCH_REQUIRE(status.ok(), "the model cannot run with ", describe(dependenciesOf({&node, 1})),
                 ": op '", node.name, "' (", kindOf(op), "): ", status.error().message());
  return {};
}

std::string Sizes::describe(const Dependencies& symbols) const {
  std::vector<std::string> equations;
  for (const uint32_t symbol : symbols) {
    equations.push_back(text(values_[symbol].name, " = ", values_[symbol].value));
  }
  return join(equations, ", ");
}

Sizes::Dependencies Sizes::dependenciesOf(std::span<const Node> nodes) const {
  Dependencies indices;
  if (symbols_.empty()) {
    return indices;
  }
  for (const Node& node : nodes) {
    std::vector<Symbol> symbols = symbolsOf(graph_, node);
    for (const ValueId input : node.inputs) {
      collectSymbols(graph_.typeOf(input).shape, symbols);
    }
    for (const Symbol& symbol : symbols) {
      indices.push_back(indexOf(symbol));
    }
  }
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  return indices;
}

bool Sizes::changedSince(uint64_t time, const Dependencies& symbols) const {
  return std::ranges::any_of(symbols, [&](uint32_t symbol) { return changes_[symbol] > time; });
}

}  // namespace quench::ops
