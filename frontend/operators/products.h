// What Gemm shares with its fused and quantized forms.
#pragma once

#include "frontend/node.h"

namespace quench::frontend {

/// Takes `alpha`, `transA` and `transB` from the node. `c` may be left out.
Value gemm(const Node& node, Value a, Value b, Value c);

}  // namespace quench::frontend
