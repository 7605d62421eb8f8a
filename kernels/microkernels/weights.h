// The microkernels that read packed weights for something other than a product.
#pragma once

#include "kernels/microkernels/products.h"

namespace quench::kernels {

/// One block of weights in an encoding of ops/weight_encoding.h, which names these parts.
struct ExpansionCall {
  const std::byte* codes;
  const std::byte* multipliers;
  const float* scales;
  int64_t taps;
  /// Of each tap. A step becomes a line.
  int64_t steps;
  int64_t stepsPerMultiplier;
  std::byte* result;
};

/// Some lines of one block of i8 weights.
struct Lines {
  const std::byte* data;
  int64_t count;
};

struct WeightKernels {
  void (*halvesToFloats)(const ExpansionCall&);
  void (*bytesToFloats)(const ExpansionCall&);
  void (*nibblesToFloats)(const ExpansionCall&);
  void (*nibblesToBytes)(const ExpansionCall&);
  /// Each line becomes two lines of i16. The source may be the upper half of the result.
  void (*bytesToWords)(Lines, std::byte* result);

  // These three add to a total for each output of the block.
  void (*sumWeights)(Lines, uint32_t* totals);
  void (*sumMagnitudes)(Lines, uint32_t* totals);
  /// Of w0·w1, as `Arithmetic::paired` pairs them.
  void (*sumPairs)(Lines, uint32_t* totals);
  /// Whether the groups in each `runLines` lines are bounded, as ops/bounded_groups.h defines it.
  bool (*isBounded)(Lines, int64_t runLines);
};

template <InstructionSet>
void installWeights(WeightKernels& table);

}  // namespace quench::kernels
