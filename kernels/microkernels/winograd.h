// The transforms of Winograd's convolution.
#pragma once

#include "kernels/microkernels/common.h"

namespace quench::kernels {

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

struct WinogradKernels {
  /// For tiles of 2 by 2 outputs, and of 4 by 4.
  WinogradTransforms winograd[2];
};

template <InstructionSet>
void installWinograd(WinogradKernels& table);

}  // namespace quench::kernels
