// Rounds weights to i8 with one scale for each output channel.
#pragma once

#include <span>
#include <vector>

#include "ops/tensor.h"
#include "quantization/input_moments.h"

namespace quench::quantization {

struct QuantizedWeights {
  ops::Tensor values;
  std::vector<float> scales;
  /// The bias to use with them.
  std::vector<float> bias;
};

/// `weights` is f32 with the output channels first. A channel's scale is widened where its bias,
/// in units of `inputScale` times that scale, would not fit an accumulator.
///
/// With moments, what matters is the error of the op's result. Each weight's rounding error is made
/// up for by the weights that are rounded after it and meet correlated inputs, as in GPTQ, and the
/// mean error that remains goes into the bias.
QuantizedWeights quantizeWeights(const ops::TensorView& weights, std::span<const float> bias,
                                 float inputScale, const InputMoments* moments = nullptr);

}  // namespace quench::quantization
