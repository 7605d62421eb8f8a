// The microkernels of convolutions, `linear` and `matmul`.
#pragma once

#include "kernels/microkernels/common.h"

namespace quench::kernels {

/// For each output channel, padded to whole blocks.
struct ChannelTerms {
  /// f32 or i32.
  const std::byte* bias;
  /// Only with i8 weights.
  const float* scale;
};

/// The addresses of consecutive output pixels' windows, along rows and from one row to the next.
struct PixelWalk {
  const std::byte* address;
  int64_t step;
  /// Pixels until the end of this row, and in each later row.
  int64_t left;
  int64_t width;
  /// Added to `step` after a row's last pixel.
  int64_t rowSkip;
};

/// A run of a window's inputs, and the weights for it within a block.
struct Tap {
  int64_t input;
  int64_t weights;
};

/// Each pixel's result is the bias plus, tap after tap, the product of a run with its weights.
struct ProductCall {
  PixelWalk input;
  int64_t pixels;
  const Tap* taps;
  int64_t tapCount;
  /// The length of a run, in f32 inputs or in blocks of staged i8 inputs.
  int64_t depth;
  const std::byte* weights;
  int64_t blockBytes;
  int64_t channels;
  ChannelTerms terms;
  /// With i8 weights, a further term for each pixel's sums, or null.
  const int32_t* pixelBias;
  Destination result;
  Finish finish;
};

/// Converts i8 activations to the form that this instruction set multiplies, densely. With a
/// `dotDepth` of 4 that is u8, as `x + 128`, and with 2 it is i16, as `x - zeroPoint`.
struct StagingCall {
  /// `stage` reads the first. `stageStacked` puts an element of `dotDepth` of them in each lane.
  const std::byte* inputs[4];
  int64_t pitch;
  int64_t rows;
  int64_t columns;
  int32_t zeroPoint;
  std::byte* result;
};

struct ProductKernels {
  /// The 32-bit lanes of a vector.
  int64_t lanes;
  /// How many i8 products one instruction adds to each lane: 4 or 2.
  int64_t dotDepth;

  ByType<ProductCall> multiply;
  void (*stage)(const StagingCall&);
};

template <InstructionSet>
void installFloatProducts(ProductKernels& table);
template <InstructionSet>
void installIntegerProducts(ProductKernels& table);

}  // namespace quench::kernels
