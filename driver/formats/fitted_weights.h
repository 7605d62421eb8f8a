// Weights that were fitted to samples, as compact text. It holds their scales and bias, and how
// each integer differs from the nearest one, which takes under two bits.
#pragma once

#include <string>

#include "quantization/weights.h"

namespace quench::driver {

/// Tells whether the float weights are still those that the text was made for.
std::string fingerprintOf(const quantization::FloatWeights& real);

std::string encodeFitted(const quantization::QuantizedWeights& fitted,
                         const quantization::FloatWeights& real);
Result<quantization::QuantizedWeights> decodeFitted(std::string_view encoded, int bits,
                                                    const quantization::FloatWeights& real);

}  // namespace quench::driver
