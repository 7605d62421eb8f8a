// Turns the elementwise ops of a task into as few passes over a tile as the microkernels allow, and
// finds a place for each tensor that goes from one pass to another.
#pragma once

#include <vector>

#include "kernels/tuned/mapping.h"

namespace quench::kernels::tuned {

/// A tensor that a pass reads or writes.
struct Access {
  enum class Home : uint8_t {
    unused,
    /// At the address of its operand.
    memory,
    /// The tile that the task's own kernel has just made.
    given,
    /// A tile of scratch.
    slot,
  };

  Home home = Home::unused;
  uint32_t slot = 0;
  /// Among the task's operands. All that use the result of one of its ops name that result.
  uint32_t operand = 0;
  // These two are in bytes from row to row and from column to column, once the pass is bound.
  int64_t pitch = 0;
  int64_t step = 0;
};

struct Pass {
  /// The position of the result in `accesses`, after the inputs.
  static constexpr size_t kResult = kMapInputs;

  MapFunction function = nullptr;
  Access accesses[kMapInputs + 1];
  MapParameters parameters{};
};

struct Passes {
  std::vector<Pass> list;
  uint32_t slots = 0;
};

/// Covers the stages after the first `given`, of which only the last may be read from here on.
Passes planPasses(Stages stages, size_t given);

}  // namespace quench::kernels::tuned
