// Walks an op's weights together with the channels that they join.
#pragma once

#include <span>

#include "ir/dialect.h"
#include "ops/groups.h"

namespace quench::quantization {

/// Calls `visit(output channel, first input channel, run)` for each tap of each output channel. The
/// run has a weight for each input channel of that group.
template <class Weight, class Visitor>
void forEachRun(mlir::Operation* op, std::span<Weight> weights, Visitor visit) {
  const ops::Extents shape = ops::extentsOf(nn::shapeOf(op->getOperand(1)));
  const int64_t groupOutputs = shape[0] / ops::groupsOf(nn::specOf(op));
  const int64_t taps = ops::elementCount(ops::spatialAxes(shape));
  const int64_t inputs = shape.back();
  for (int64_t output = 0; output < shape[0]; ++output) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      visit(output, output / groupOutputs * inputs,
            weights.subspan((output * taps + tap) * inputs, inputs));
    }
  }
}

}  // namespace quench::quantization
