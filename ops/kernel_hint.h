// What `--autotune` found best for an op. Every value is safe, and none changes an integer: a
// kernel that cannot follow a hint chooses as if there were none.
#pragma once

#include "base/named_enum.h"

namespace quench::ops {

/// `direct` leaves the arithmetic to the cost model. The three after it are direct too, each in a
/// given one of kernels/microkernels/products.h.
QUENCH_NAMED_ENUM(Algorithm, automatic, direct, widened, words, paired, winograd_2x2, winograd_4x4,
                  winograd_streamed);
/// How many pixels share one pass over the weights, against what the cost model says.
QUENCH_NAMED_ENUM(Chunks, automatic, smaller, larger);

struct KernelHint {
  Algorithm algorithm = Algorithm::automatic;
  Chunks chunks = Chunks::automatic;

  bool operator==(const KernelHint&) const = default;
};

}  // namespace quench::ops
