// The layout in which the compiler stores an op's weights, so that tuned kernels can use them in
// place. It does not depend on the compiling machine.
#pragma once

#include "ops/op.h"
#include "ops/weight_layout.h"

namespace quench::kernels {

/// `op` must satisfy `ops::hasWeights`.
ops::WeightLayout preferredLayout(const ops::Op& op, const ops::TensorType& weights);

}  // namespace quench::kernels
