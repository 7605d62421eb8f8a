#include "ops/symbols.h"

#include <algorithm>
#include <map>

namespace quench::ops {
namespace {

/// The symbols that have a value so far.
class KnownSymbols {
 public:
  Status addInput(const Shape& shape) {
    for (const Dim& dim : shape) {
      if (dim.isConstant()) {
        continue;
      }
      const std::optional<Symbol> symbol = asSymbol(dim);
      QUENCH_REQUIRE(symbol && symbol->range.low >= 0, "the dimension ", dim,
                     " is neither a number nor a symbol for a size");
      ranges_.try_emplace(symbol->name, symbol->range);
      QUENCH_TRY(use(*symbol));
    }
    return {};
  }

  Status addNode(const Graph& graph, const Node& node) {
    if (std::holds_alternative<Measure>(node.op)) {
      const std::optional<Symbol> symbol = symbolDefinedBy(node.op);
      QUENCH_REQUIRE(symbol, "it measures no symbol");
      QUENCH_REQUIRE(ranges_.try_emplace(symbol->name, symbol->range).second, "the symbol '",
                     symbol->name, "' has a value already");
    }
    for (const Symbol& symbol : symbolsOf(graph, node)) {
      QUENCH_TRY(use(symbol));
    }
    return {};
  }

 private:
  Status use(const Symbol& symbol) const {
    const auto known = ranges_.find(symbol.name);
    QUENCH_REQUIRE(known != ranges_.end(), "the symbol '", symbol.name, "' has no value yet");
    QUENCH_REQUIRE(known->second == symbol.range, "the symbol '", symbol.name, "' has two ranges");
    return {};
  }

  std::map<std::string, Interval> ranges_;
};

}  // namespace

std::optional<Symbol> asSymbol(const Dim& dim) {
  std::vector<Symbol> symbols;
  dim.collectSymbols(symbols);
  return symbols.size() == 1 && Dim(symbols[0]) == dim ? std::optional(symbols[0]) : std::nullopt;
}

bool isStatic(const Op& op) {
  std::vector<Symbol> symbols;
  collectSymbols(op, symbols);
  return symbols.empty();
}

std::optional<Symbol> symbolDefinedBy(const Op& op) {
  const auto* measure = std::get_if<Measure>(&op);
  return measure ? asSymbol(measure->symbol[0]) : std::nullopt;
}

void collectSymbols(const Shape& shape, std::vector<Symbol>& symbols) {
  for (const Dim& dim : shape) {
    if (!dim.isConstant()) {
      dim.collectSymbols(symbols);
    }
  }
}

void collectSymbols(Op op, std::vector<Symbol>& symbols) {
  const auto visitor = [&]<class Field>(std::string_view, const Field& field) {
    if constexpr (std::is_same_v<Field, Shape>) {
      collectSymbols(field, symbols);
    }
  };
  std::visit([&](auto& kind) { kind.fields(visitor); }, op);
}

std::vector<Symbol> symbolsOf(const Graph& graph, const Node& node) {
  std::vector<Symbol> symbols;
  collectSymbols(node.op, symbols);
  for (const ValueId result : node.outputs) {
    collectSymbols(graph.typeOf(result).shape, symbols);
  }
  return symbols;
}

std::vector<Symbol> symbolsOf(const Graph& graph) {
  std::vector<Symbol> symbols;
  for (const Port& input : graph.inputs) {
    collectSymbols(graph.typeOf(input.value).shape, symbols);
  }
  for (const Node& node : graph.nodes) {
    if (const std::optional<Symbol> symbol = symbolDefinedBy(node.op)) {
      symbols.push_back(*symbol);
    }
  }
  return symbols;
}

Status validateSymbols(const Graph& graph) {
  KnownSymbols known;
  for (const Port& input : graph.inputs) {
    QUENCH_TRY(within(known.addInput(graph.typeOf(input.value).shape), "input '", input.name, "'"));
  }
  for (const Node& node : graph.nodes) {
    QUENCH_TRY(within(known.addNode(graph, node), "op '", node.name, "'"));
  }
  return {};
}

}  // namespace quench::ops
