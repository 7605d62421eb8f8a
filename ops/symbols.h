// Where symbols appear in a graph, and where they get their values.
#pragma once

#include <optional>
#include <vector>

#include "ops/graph.h"

namespace quench::ops {

/// The symbol, if the dimension is nothing more.
std::optional<Symbol> asSymbol(const Dim& dim);

/// Whether no attribute is symbolic.
bool isStatic(const Op& op);

/// The symbol to which the op gives its value, if any.
std::optional<Symbol> symbolDefinedBy(const Op& op);

/// The symbols in the op's attributes and in the types of its results.
std::vector<Symbol> symbolsOf(const Graph& graph, const Node& node);
/// These two append the symbols that `symbols` does not hold yet.
void collectSymbols(const Shape& shape, std::vector<Symbol>& symbols);
void collectSymbols(Op op, std::vector<Symbol>& symbols);

/// Every symbol of a valid graph, in the order in which they get their values.
std::vector<Symbol> symbolsOf(const Graph& graph);

/// Checks that each dimension of an input is a constant or a symbol, that a name stands for one
/// range, and that each symbol gets its value in one way and before its use. The indices must be
/// valid.
Status validateSymbols(const Graph& graph);

}  // namespace quench::ops
