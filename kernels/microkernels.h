// The inner loops that each instruction set supplies, as a table of functions on plain structs.
//
// Each family declares its part of the table in microkernels/, with an `install` function that
// fills it. A source in vector/ defines that function, and is compiled for each instruction set.
#pragma once

#include "kernels/microkernels/depthwise.h"
#include "kernels/microkernels/elementwise.h"
#include "kernels/microkernels/movement.h"
#include "kernels/microkernels/products.h"
#include "kernels/microkernels/reductions.h"
#include "kernels/microkernels/rows.h"
#include "kernels/microkernels/sequences.h"
#include "kernels/microkernels/weights.h"
#include "kernels/microkernels/winograd.h"

namespace quench::kernels {

struct Microkernels : ProductKernels,
                      WeightKernels,
                      DepthwiseKernels,
                      WinogradKernels,
                      ElementwiseKernels,
                      ReductionKernels,
                      RowKernels,
                      SequenceKernels,
                      MovementKernels {
  InstructionSet set;
  const char* name;
  /// The second-level cache of one core.
  int64_t cacheBytes;
  /// Whether a core has just one pipe that multiplies integer vectors.
  bool hasOneIntegerMultiplier;
};

}  // namespace quench::kernels
