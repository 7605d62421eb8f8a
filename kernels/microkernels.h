// The inner loops that each instruction set supplies, as a table of functions on plain structs.
//
// Microkernels cannot fail, and touch no byte outside the tensors that they are given. Every pitch,
// step and offset here is in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/op.h"

namespace quench::kernels {

/// Output channels that lie side by side in packed weights: one 512-bit vector of sums, two of 256
/// bits or four of 128.
inline constexpr int64_t kOutputBlock = 16;
/// Likewise for i8 input channels. The dot products of x86 and Arm both take four bytes to a sum.
inline constexpr int64_t kInt8InputBlock = 4;
/// A sum, f32 or i32, and also the weights that one step adds to it.
inline constexpr int64_t kLaneBytes = 4;
/// Microkernels may read or write this far past the end of data that is staged in scratch.
inline constexpr int64_t kStagingSlack = 256;

struct Source {
  const std::byte* data;
  int64_t pitch;
};

struct Destination {
  std::byte* data;
  int64_t pitch;
};

/// How real numbers are stored: limited to [low, high], after rounding and adding the zero point if
/// the result is i8.
struct Finish {
  bool narrow;
  int32_t zeroPoint;
  float low;
  float high;
};

/// For each output channel, padded to whole blocks.
struct ChannelTerms {
  /// f32 or i32.
  const std::byte* bias;
  /// Only with i8 weights.
  const float* scale;
};

//===-- Products ------------------------------------------------------------------------------===//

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

/// Transforms one square of an f32 image to or from Winograd's planes, which hold a point each.
struct WinogradCall {
  std::byte* image;
  /// The offset of the square's first pixel, which may lie outside the image.
  int64_t corner;
  int64_t rowStep;
  int64_t pixelStep;
  /// The image's edges, in pixels from the corner.
  int64_t top;
  int64_t bottom;
  int64_t left;
  int64_t right;
  int64_t channels;
  /// Their channels are padded to whole vectors.
  std::byte* planes;
  int64_t planeStep;
  /// These two are for the output.
  const std::byte* bias;
  Finish finish;
};

struct WinogradTransforms {
  void (*input)(const WinogradCall&);
  void (*output)(const WinogradCall&);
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

//===-- Elementwise ---------------------------------------------------------------------------===//

struct MapInput {
  const std::byte* data;
  int64_t pitch;
  /// Whether a row's one element stands for all its columns.
  bool repeats;
};

struct MapParameters {
  /// A unary op's alpha and beta, or the scales of a quantized op.
  float factors[2];
  int32_t zeroPoints[2];
  Finish finish;
  const std::byte* table;
};

/// The result may take the exact place of an input.
struct MapCall {
  MapInput inputs[2];
  Destination result;
  int64_t rows;
  int64_t columns;
};

using MapFunction = void (*)(const MapCall&, const MapParameters&);

//===-- Reductions and resampling -------------------------------------------------------------===//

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

/// The softmax of each column.
struct SoftmaxCall {
  Source input;
  Destination result;
  int64_t rows;
  int64_t columns;
};

/// The layer or RMS norm of each column, in place.
struct NormCall {
  Destination tile;
  int64_t rows;
  int64_t columns;
  /// One f32 for each row.
  const std::byte* scales;
  const std::byte* biases;
  float epsilon;
  bool subtractsMean;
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

//===-- Data movement -------------------------------------------------------------------------===//

/// The result has `rows` by `columns` elements, and overlaps no input.
struct CopyCall {
  Source input;
  /// From one column of the result to the next, in the input.
  int64_t inputStep;
  Destination result;
  int64_t rows;
  int64_t columns;
  int64_t elementBytes;
};

//===-- The table -----------------------------------------------------------------------------===//

/// One function for f32 inputs and one for i8.
template <class Call>
struct ByType {
  void (*f32)(const Call&);
  void (*i8)(const Call&);
};

struct Microkernels {
  const char* name;
  /// The 32-bit lanes of a vector.
  int64_t lanes;
  /// How many i8 products one instruction adds to each lane: 4 or 2.
  int64_t dotDepth;

  ByType<ProductCall> multiply;
  ByType<DepthwiseCall> depthwise;
  /// For tiles of 2 by 2 outputs, and of 4 by 4.
  WinogradTransforms winograd[2];
  void (*stage)(const StagingCall&);
  void (*stageStacked)(const StagingCall&);

  /// These two are for f32, and give null for a kind that they lack.
  MapFunction (*unary)(ops::UnaryKind);
  MapFunction (*binary)(ops::BinaryKind);
  MapFunction rescaledAdd;
  MapFunction rescaledMultiply;
  MapFunction quantize;
  MapFunction dequantize;
  MapFunction clampBytes;
  MapFunction lesserBytes;
  MapFunction greaterBytes;
  MapFunction lookUpBytes;
  MapFunction lookUpFloats;

  ByType<PoolCall> maximum;
  ByType<PoolCall> sum;
  void (*softmax)(const SoftmaxCall&);
  void (*norm)(const NormCall&);
  ByType<BlendCall> blend;

  void (*copy)(const CopyCall&);
  /// Copies the input pixel at each pixel's first tap. `channels` counts bytes.
  void (*pick)(const BlendCall&);
};

// Each may be called only on a CPU that has its instructions.
Microkernels portableMicrokernels();
Microkernels avx2Microkernels();
/// `lookUpBytes` needs VBMI as well.
Microkernels avx512Microkernels();

}  // namespace quench::kernels
