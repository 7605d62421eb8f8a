// A model often loses most of its accuracy in one or two layers, whose inputs no scaling fits into
// 8 bits. Those get 16.
#pragma once

#include "quantization/draft.h"

namespace quench::quantization {

/// The numbers of the int8 ops that are worth int16, once the draft's channels are mapped. They are
/// at most a seventh of the convolutions, and of the linear layers.
std::vector<size_t> findLayersToWiden(Draft& draft);

}  // namespace quench::quantization
