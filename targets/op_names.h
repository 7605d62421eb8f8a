// The ops that a manifest can name, and what kind of work each does.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ops/graph.h"

namespace quench::targets {

/// The kinds that `ops::kindOf` gives to the ops that a device may take, and `depthwise`.
const std::vector<std::string>& opNames();
/// An op of that name with default attributes.
const ops::Op& sampleOp(std::string_view name);
/// The types that an op of that name can have.
std::vector<ops::ElementType> typesOf(std::string_view name);
/// Whether the node goes by that name. A depthwise convolution also goes by `conv`.
bool isNamed(const ops::Graph& graph, const ops::Node& node, std::string_view name);

/// The operands that hold data, as against weights, scales, tables and a pad's fill.
std::span<const ops::ValueId> dataOperands(const ops::Node& node);
/// Whether each element of the result is an element of an operand, at a place that is fixed.
bool onlyMoves(const ops::Op& op);
/// Whether it is one that depends on their values, as in a maximum or a clamp.
bool onlySelects(const ops::Op& op);

}  // namespace quench::targets
