// Which of a graph's values are the same on every executor, by the rules of docs/arithmetic.md.
#pragma once

#include <vector>

#include "artifact/program.h"

namespace quench::driver {

/// Whether the op only selects, copies or converts elements.
bool doesNoArithmetic(const ops::Op& op);

/// An op without operands goes by its result.
ops::ElementType inputElementOf(const ops::Graph& graph, const ops::Node& node);

/// For each value, whether it may differ.
std::vector<bool> findVaryingValues(const artifact::Program& program);

/// Whether only floats may.
bool isExact(const artifact::Program& program);

}  // namespace quench::driver
