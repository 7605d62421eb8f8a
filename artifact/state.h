// The state of a streaming model. Whoever runs the model feeds it back; the runtime keeps none.
#pragma once

#include <span>
#include <string>

#include "ops/graph.h"

namespace quench::artifact {

/// What the output gives for one frame, the input takes for the next.
struct StatePair {
  std::string output;
  std::string input;

  bool operator==(const StatePair&) const = default;
};

/// As `--state` takes it.
std::string toString(const StatePair& pair);

/// Requires ports that exist and can have the same type, and at most one pair for an input.
Status validateStates(const ops::Graph& graph, std::span<const StatePair> states);

}  // namespace quench::artifact
