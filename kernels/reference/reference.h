// Plain loops for every op and type: the definition in docs/arithmetic.md, as code.
#pragma once

#include <span>

#include "ops/op.h"
#include "ops/tensor.h"

namespace quench::kernels::reference {

using Inputs = std::span<const ops::TensorView>;
using Outputs = std::span<const ops::MutableTensorView>;

/// Computes an op in fixed order. The tensors are dense, weights are in the plain layout, and all
/// types satisfy the op's rule. An elementwise op's result may overwrite an operand of its own
/// type. It allocates nothing, and fails only on values that no rule can see, such as an index out
/// of range.
Status run(const ops::Op& op, Inputs inputs, Outputs outputs);

/// Whether the op's results are the same on every platform when it runs in fixed order.
bool isReproducible(const ops::Op& op, ops::ElementType input);

}  // namespace quench::kernels::reference
