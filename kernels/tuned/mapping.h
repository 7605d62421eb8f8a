// An elementwise op as a microkernel and its parameters, which can run on any tile of its result.
#pragma once

#include <optional>

#include "kernels/tuned/tuned.h"

namespace quench::kernels {

struct Mapping {
  /// The steps of a Formula, in its order. `limit` is a clamp of the encoded integers.
  enum class Role : uint8_t { decode, activate, multiply, add, clamp, encode, limit, none };

  /// Computes the op alone.
  MapFunction function = nullptr;
  /// With a role, the formula in these computes the op too.
  MapParameters parameters{};
  /// How many of the op's inputs the function reads. The rest are in its parameters.
  size_t arity = 1;
  Role role = Role::none;
  /// Evaluates a formula that starts with this op.
  MapFunction formula = nullptr;
};

namespace tuned {

/// Nothing if the op is not elementwise, or no microkernel takes it.
std::optional<Mapping> mappingOf(const Site& site);

}  // namespace tuned
}  // namespace quench::kernels
