// Which results of an artifact stand for which of its float model.
#pragma once

#include <optional>
#include <vector>

#include "ops/graph.h"

namespace quench::driver {

/// An op of the artifact whose result is an ONNX tensor that the float model computes too.
struct LayerPair {
  size_t node = 0;
  ops::ValueId value = 0;
  /// In the float model.
  ops::ValueId twin = 0;
  /// The op that does the arithmetic since the layers before, if there is any. It has weights if
  /// one of those ops has. A layer without one only moves, rounds or converts values.
  std::optional<size_t> worker;
  /// An earlier layer gives the same tensor, so this one at most rescales it.
  bool repeats = false;

  bool hasOwnError() const { return worker && !repeats; }
};

/// In the order in which they run.
std::vector<LayerPair> pairLayers(const ops::Graph& reference, const ops::Graph& candidate);

/// Whether the op's result is its first operand's values, at most moved, selected or converted.
bool passesValuesOn(const ops::Graph& graph, const ops::Node& node);

}  // namespace quench::driver
