// The microkernels that move data.
#pragma once

#include "kernels/microkernels/reductions.h"

namespace quench::kernels {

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

struct MovementKernels {
  void (*copy)(const CopyCall&);
  /// Copies the input pixel at each pixel's first tap. `channels` counts bytes.
  void (*pick)(const BlendCall&);
};

template <InstructionSet>
void installMovement(MovementKernels& table);

}  // namespace quench::kernels
