// Indexing that other families use too.
#pragma once

#include "frontend/node.h"

namespace quench::frontend {

/// Reverses the first `lengths[b]` steps of each sequence in [steps, batch, ...].
Value reverseSequences(Value x, Value lengths);

/// Entry `[steps[..., b], b]` of [steps, batch, ...], for each `b`.
Value gatherSteps(Value x, Value steps);

}  // namespace quench::frontend
