// Checks a tuned kernel against the reference.
#pragma once

#include <limits>
#include <string_view>

#include "ops/kernel_hint.h"
#include "tests/support/worked_graph.h"

namespace quench::testing {

inline constexpr double kExactly = std::numeric_limits<double>::infinity();

/// Runs the graph's first op, with any others fused into it, on every instruction set that the CPU
/// has and in 1, 2 and 3 parts. A task that can produce bands of an image does that too,
/// with only the input rows that it may read. Now and then a fused op's result is kept. Tensors are
/// dense or pitched at random, and every tensor and the scratch lies against a guard page. The
/// kernel must be of `family`, must leave the gaps between rows alone, and must give the
/// reference's values, or come within `leastSqnr` decibels of them.
/// Gives the kernel's name on each instruction set.
std::vector<std::string> expectKernelAgrees(WorkedGraph& worked, std::string_view family,
                                            double leastSqnr = kExactly, ops::KernelHint hint = {});

/// As `WorkedGraph::apply`, for an op that may have several results.
void applyWithAllResults(WorkedGraph& worked, const ops::Op& op,
                         const std::vector<ops::ValueId>& inputs);

/// A rescale with random zero points, whose result is now and then f32.
ops::Rescale randomRescale(WorkedGraph& worked, size_t inputs, InlineVector<float, 2> scales);

/// Calls `body(worked graph, seed)` with each seed below `count`.
template <class Body>
void forEachSeed(int count, Body body) {
  for (int seed = 0; seed < count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    WorkedGraph worked(seed * 7919 + 12345);
    body(worked, seed);
  }
}

/// Calls `body(worked graph, element type)` with each seed below `count`, for f32 and for i8.
template <class Body>
void sweep(int count, Body body) {
  for (const ops::ElementType element : {ops::ElementType::f32, ops::ElementType::i8}) {
    SCOPED_TRACE(toString(element));
    forEachSeed(count, [&](WorkedGraph& worked, int) { body(worked, element); });
  }
}

/// A channel count below, at or above the width of some vector or tile.
inline int64_t edgyChannels(WorkedGraph& worked) {
  return worked.oneOf<int64_t>(
      {1, 2, 3, 4, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 47, 48, 49, 63, 64, 65, 85, 130});
}

}  // namespace quench::testing
