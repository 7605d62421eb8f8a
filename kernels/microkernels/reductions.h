// The microkernels of reductions and resampling.
#pragma once

#include "kernels/microkernels/common.h"

namespace quench::kernels {

/// Reduces equal windows of `rows` by `columns` pixels, in row-major order.
struct PoolCall {
  /// The first window, with the pitch of windows.
  Source input;
  int64_t rows;
  int64_t rowStep;
  int64_t columns;
  int64_t columnStep;
  int64_t pixels;
  int64_t channels;
  int32_t zeroPoint;
  /// What divides a sum of f32, or multiplies a sum of i8.
  float factor;
  Destination result;
  Finish finish;
};

struct WeightedTap {
  int64_t offset;
  float weight;
};

/// Each pixel's result is a weighted sum of `tapCount` input pixels, times `scale`.
struct BlendCall {
  /// Where offsets start from, with the pitch by which that moves from pixel to pixel.
  Source input;
  const WeightedTap* taps;
  int64_t tapCount;
  /// In taps from one pixel's to the next's.
  int64_t tapStep;
  int64_t pixels;
  int64_t channels;
  int32_t zeroPoint;
  float scale;
  Destination result;
  Finish finish;
};

struct ReductionKernels {
  ByType<PoolCall> maximum;
  void (*maximumOfI16)(const PoolCall&);
  ByType<PoolCall> sum;
  ByType<BlendCall> blend;
};

template <InstructionSet>
void installReductions(ReductionKernels& table);

}  // namespace quench::kernels
