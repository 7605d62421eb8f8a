// Takes a symbolic dimension apart, for code that must spell its computation out.
#pragma once

#include <optional>

#include "ops/dim.h"

namespace quench::ops {

struct DimStep {
  enum class Kind { add, multiply, floor_div, min, max };

  Kind kind;
  Dim left;
  Dim right;
};

/// The operation that gives `dim` from two simpler ones. A constant or a symbol has none.
std::optional<DimStep> lastStepOf(const Dim& dim);

}  // namespace quench::ops
