// Follows the elements of small tensors through ops as expressions over the model's symbolic sizes,
// so that a chain such as Shape, Gather, Concat, Reshape imports whether or not shapes are static.
#pragma once

#include "frontend/value.h"

namespace quench::frontend {

/// The elements of `result`, which is `op` of `operands`, if they follow from the operands' own.
std::optional<Dims> inferContents(const ops::Op& op, const Values& operands, Value result);

}  // namespace quench::frontend
