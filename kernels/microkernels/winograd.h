// The microkernels of Winograd's convolution.
//
// The planes of f32 images are f32. Those of i8 images are i16, and those of their products i32.
#pragma once

#include "kernels/microkernels/weights.h"

namespace quench::kernels {

/// Transforms one square of an image to or from Winograd's planes, which hold a point each.
struct WinogradCall {
  std::byte* image;
  /// The offset of the square's first pixel, which may lie outside an input.
  int64_t corner;
  int64_t rowStep;
  int64_t pixelStep;
  /// The image's edges, in pixels from the corner.
  int64_t top;
  int64_t bottom;
  int64_t left;
  int64_t right;
  int64_t channels;
  /// Their channels are padded to whole vectors. Those of an input come in lines, this far apart.
  std::byte* planes;
  int64_t lineStep;
  int64_t planeStep;
  /// What stands outside an input.
  int32_t zeroPoint;
  /// These two are for the output.
  ChannelTerms terms;
  Finish finish;
};

struct WinogradTransforms {
  void (*input)(const WinogradCall&);
  void (*output)(const WinogradCall&);
  /// Takes a block with that many lines to each tap, and writes it with the pitch of points.
  void (*weights)(Lines, Destination);
};

/// The products of tiles of 4 by 4 outputs with one block of f32 weights as they are packed.
struct StreamedCall {
  /// With the pitch of taps.
  Source weights;
  int64_t inputs;
  /// As [line][point], with the pitch of tiles.
  Source planes;
  int64_t tiles;
  Destination products;
  int64_t planeStep;
};

/// An instruction set that has no tuned kernels has only the first of these.
struct WinogradKernels {
  /// For tiles of 2 by 2 outputs, and of 4 by 4.
  WinogradTransforms winograd[2];
  WinogradTransforms integerWinograd[2];
  void (*multiplyStreamed)(const StreamedCall&);
  /// How many tiles share each transform of the weights.
  int64_t streamedTiles = 1;
};

template <InstructionSet>
void installWinograd(WinogradKernels& table);

}  // namespace quench::kernels
