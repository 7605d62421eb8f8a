// From an ONNX tensor to the contents of the artifact's value for it. `realValues` is the way back.
#pragma once

#include <span>

#include "ops/graph.h"
#include "ops/tensor.h"

namespace quench::driver {

/// The value is a float, or a quantized integer.
ops::Tensor storedAs(std::span<const float> reals, const ops::Extents& shape,
                     const ops::Value& value);

/// Quantizes each f32 tensor whose input the graph takes as integers with a scale.
std::vector<ops::Tensor> asInputsOf(const ops::Graph& graph, std::vector<ops::Tensor> inputs);

/// Limits the numbers to those that a quantized value can hold. Any other value holds them all.
void clipToRange(std::span<float> reals, const ops::Value& value);

}  // namespace quench::driver
