// What convolution and pooling share with their fused, quantized and deformable forms.
#pragma once

#include "frontend/node.h"

namespace quench::frontend {

/// The node's `strides`, `dilations`, `pads` and `auto_pad`. One spatial axis becomes two.
ops::Window windowOf(const Node& node, size_t rank);

// These two take the node's attributes, and tensors in ONNX's layout. The bias may be left out.
Value convolve(const Node& node, Value x, Value weights, Value bias);
Value pool(const Node& node, ops::PoolKind kind, Value x);

}  // namespace quench::frontend
