// Which tensors f16 can hold.
#pragma once

#include <optional>

#include "ops/tensor.h"

namespace quench::quantization {

/// An f32 tensor rounded to f16, unless an element would not be finite, or all of an entry along
/// the first axis is so small that it would lose bits of its precision.
std::optional<ops::Tensor> roundToHalves(const ops::TensorView& tensor);

/// The same values, as f32 again.
std::optional<ops::Tensor> roundThroughHalves(const ops::TensorView& tensor);

/// Whether f16 suits an activation whose largest magnitude during calibration was this.
bool suitsHalves(float magnitude);

}  // namespace quench::quantization
