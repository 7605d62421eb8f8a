// The one shape and type rule of each op. The importer, the IR's verifier and the artifact's
// validator all call it, and kernels rely on everything that it checks.
#pragma once

#include <span>

#include "ops/op.h"

namespace quench::ops {

using ResultTypes = InlineVector<TensorType, 3>;

/// Checks the op's attributes and operands, whatever they hold, and gives its results' types. The
/// operands must be within `checkLimits`, and the results are. With static shapes, success
/// allocates nothing.
Result<ResultTypes> inferTypes(const Op& op, std::span<const TensorType> operands);

/// The shape to which two shapes of equal rank broadcast.
Result<Shape> broadcastShapes(std::span<const Dim> left, std::span<const Dim> right);

}  // namespace quench::ops
