#include "quantization/weights.h"

#include <algorithm>
#include <cmath>

namespace quench::quantization {
namespace {

// The bias may take half of an accumulator's range, which leaves the rest for the products.
constexpr double kMaxBiasSteps = 1 << 30;
// Keeps the scale of an all-zero channel positive, and its product with the input's scale normal.
constexpr double kLeastScale = 1e-18;

}  // namespace

QuantizedWeights quantizeWeights(const ops::TensorView& weights, std::span<const float> bias,
                                 float inputScale) {
  QuantizedWeights result{{ops::ElementType::i8, weights.shape}, {}};
  const size_t depth = weights.size() / bias.size();
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    const std::span<const float> real = weights.as<float>().subspan(channel * depth, depth);
    const auto [lowest, highest] = std::ranges::minmax(real);
    const auto scale = static_cast<float>(
        std::max({std::max(-lowest, highest) / double{INT8_MAX},
                  std::fabs(bias[channel]) / (inputScale * kMaxBiasSteps), kLeastScale}));
    result.scales.push_back(scale);
    std::ranges::transform(real, &result.values.as<int8_t>()[channel * depth], [&](float weight) {
      return static_cast<int8_t>(std::nearbyint(weight / scale));
    });
  }
  return result;
}

}  // namespace quench::quantization
