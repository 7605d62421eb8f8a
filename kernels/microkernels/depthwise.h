// The microkernels of depthwise convolution.
#pragma once

#include "kernels/microkernels/products.h"

namespace quench::kernels {

/// One output row of a depthwise convolution, whose inputs and weights are 32-bit lanes.
struct DepthwiseCall {
  /// The input rows that take part.
  const std::byte* const* rows;
  int64_t rowCount;
  /// Where each row's first pixel is, the step to the next, and how many there are.
  int64_t inputOffset;
  int64_t inputPitch;
  int64_t inputWidth;
  /// The lane that stands outside the row.
  int32_t padding;
  int64_t kernelWidth;
  int64_t stride;
  int64_t dilation;
  int64_t padBefore;
  /// From the first row's first tap, with the pitch of taps.
  Source weights;
  int64_t pixels;
  int64_t channels;
  ChannelTerms terms;
  Destination result;
  Finish finish;
};

struct DepthwiseKernels {
  ByType<DepthwiseCall> depthwise;
  void (*stageStacked)(const StagingCall&);
};

template <InstructionSet>
void installDepthwise(DepthwiseKernels& table);

}  // namespace quench::kernels
