// Gives each tensor that could be quantized its ranges.
#pragma once

#include "quantization/draft.h"

namespace quench::quantization {

/// `choice` holds where no rule makes another. It fails if a tensor that the present precisions
/// quantize has no statistics to go by.
Status chooseRanges(Draft& draft, const RangeChoice& choice, Effort effort);

}  // namespace quench::quantization
