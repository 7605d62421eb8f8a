// Float convolutions and linear layers through Eigen, for ops whose order of summation is free.
// A chain of scalar fused multiply-adds would take seconds for one photo.
#pragma once

#include <span>

#include "ops/op.h"
#include "ops/tensor.h"

namespace quench::simulator {

/// Returns false, having done nothing, for an op that it does not cover.
bool computeFloatProduct(const ops::Op& op, std::span<const ops::TensorView> operands,
                         const ops::MutableTensorView& result);

}  // namespace quench::simulator
