// Interpolation at coordinates that are known only at run time.
#pragma once

#include "frontend/node.h"

namespace quench::frontend {

/// Resize's `tf_crop_and_resize`, along one axis: `op.shape[axis]` samples from `start` to `end`,
/// which are fractions of the axis. Samples outside it are `fill`.
Value cropAndResize(const ops::Resize& op, Value x, int64_t axis, Value start, Value end,
                    float fill);

}  // namespace quench::frontend
