// What equalization cannot reach: tensors that come from a norm, attention, a residual stream or an
// input, where no weights precede them.
#pragma once

#include "quantization/draft.h"

namespace quench::quantization {

/// Keeps a sum in float if a few of its channels dwarf the rest, as in a residual stream.
void keepLopsidedSumsInFloat(Draft& draft);

/// Where a float tensor is quantized for ops with weights, centres and scales each channel on the
/// way, and has those ops undo it, as SmoothQuant does. The strength is chosen for each tensor.
void smooth(Draft& draft);

}  // namespace quench::quantization
