// The properties of an op that a manifest can limit. Each is a list of integers, so one kind of
// limit serves them all.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ops/graph.h"

namespace quench::targets {

/// docs/manifest.md defines each.
QUENCH_NAMED_ENUM(Quantity, rank, extent, elements, batch, input_channels, output_channels,
                  spatial_rank, kernel, stride, dilation, pad, groups, ceil_mode, count_padding,
                  broadcasts, constant_operands, operands, axis, step, interpolation, coordinates,
                  rounding, antialias, mode);

bool appliesTo(Quantity quantity, const ops::Op& op);
/// The names of the values 0, 1, … of a quantity that is a word or a boolean. A number has none.
std::span<const std::string_view> wordsOf(Quantity quantity);
/// A value as a manifest has it.
std::string spell(Quantity quantity, int64_t value);
/// Every value that the quantity has in a node of static shapes, such as a stride for each axis.
/// The quantity must apply to the op.
std::vector<int64_t> measure(Quantity quantity, const ops::Graph& graph, const ops::Node& node);

}  // namespace quench::targets
