// Changes the element type of a tensor that a user supplied, without changing what it means.
#pragma once

#include "base/result.h"
#include "ops/tensor.h"

namespace quench::data {

/// A float may be rounded to a narrower float, short of overflow. Every other value must survive
/// exactly, and the error quotes the first that does not.
Result<ops::Tensor> convertElements(ops::Tensor tensor, ops::ElementType element);

}  // namespace quench::data
