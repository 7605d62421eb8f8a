// What ONNX's normalizations share with the fused ones.
#pragma once

#include "frontend/node.h"

namespace quench::frontend {

/// Normalizes over all the axes from `axis` on. The scale and the bias may be left out, and
/// otherwise broadcast to the input.
Value normalize(const ops::Norm& op, Value x, int64_t axis, Value scale, Value bias);

}  // namespace quench::frontend
