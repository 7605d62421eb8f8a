// Rounds weights to i8 with one scale for each output channel.
#pragma once

#include <span>
#include <vector>

#include "ops/tensor.h"

namespace quench::quantization {

struct QuantizedWeights {
  ops::Tensor values;
  std::vector<float> scales;
};

/// `weights` is f32 with the output channels first. A channel's scale is widened where its bias,
/// in units of `inputScale` times that scale, would not fit an accumulator.
QuantizedWeights quantizeWeights(const ops::TensorView& weights, std::span<const float> bias,
                                 float inputScale);

}  // namespace quench::quantization
