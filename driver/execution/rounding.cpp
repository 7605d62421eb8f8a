#include "driver/execution/rounding.h"

#include <algorithm>
#include <cmath>

#include "data/conversion.h"

namespace quench::driver {
namespace {

/// The least and the greatest integer, less the zero point.
std::pair<float, float> reachOf(const ops::Value& value) {
  const float half = std::ldexp(1.0F, 8 * static_cast<int>(ops::byteWidth(value.type.element)) - 1);
  const bool isUnsigned = toString(value.type.element).starts_with('u');
  const float low = (isUnsigned ? 0 : -half) - static_cast<float>(value.quantization->zeroPoint);
  return {low, low + 2 * half - 1};
}

/// Calls `visit(index, stored steps for each real unit)` for every element.
template <class Visit>
void forEachElement(size_t count, const ops::Value& value, Visit visit) {
  std::vector<float> gains =
      value.channelFactors.empty() ? std::vector{1.0F} : value.channelFactors;
  for (float& gain : gains) {
    gain /= value.quantization.value_or(ops::Quantization{}).scale;
  }
  if (gains.size() == 1) {
    for (size_t index = 0; index < count; ++index) {
      visit(index, gains[0]);
    }
    return;
  }
  for (size_t row = 0; row < count; row += gains.size()) {
    for (size_t channel = 0; channel < gains.size(); ++channel) {
      visit(row + channel, gains[channel]);
    }
  }
}

}  // namespace

ops::Tensor storedAs(std::span<const float> reals, const ops::Extents& shape,
                     const ops::Value& value) {
  ops::Tensor tensor(value.type.element, shape);
  ops::withType(tensor.element(), [&]<class T> {
    const std::span<T> stored = tensor.as<T>();
    if constexpr (ops::isFloat(ops::elementTypeOf<T>())) {
      forEachElement(reals.size(), value,
                     [&](size_t index, float gain) { stored[index] = T(reals[index] * gain); });
    } else if constexpr (std::is_integral_v<T>) {
      const auto [low, high] = reachOf(value);
      const int64_t zeroPoint = value.quantization->zeroPoint;
      forEachElement(reals.size(), value, [&](size_t index, float gain) {
        // In this order, NaN becomes `low`.
        const float steps = std::max(low, std::min(reals[index] * gain, high));
        stored[index] = static_cast<T>(std::lrint(steps) + zeroPoint);
      });
    }
  });
  return tensor;
}

std::vector<ops::Tensor> asInputsOf(const ops::Graph& graph, std::vector<ops::Tensor> inputs) {
  for (size_t index = 0; index < std::min(inputs.size(), graph.inputs.size()); ++index) {
    const ops::Value& port = graph.values[graph.inputs[index].value];
    if (port.quantization && inputs[index].element() == ops::ElementType::f32) {
      inputs[index] = data::quantized(inputs[index], port.type.element, *port.quantization);
    }
  }
  return inputs;
}

void clipToRange(std::span<float> reals, const ops::Value& value) {
  if (!value.quantization || !ops::isInteger(value.type.element)) {
    return;
  }
  const auto [low, high] = reachOf(value);
  forEachElement(reals.size(), value, [&](size_t index, float gain) {
    const float steps = reals[index] * gain;
    reals[index] = steps < low ? low / gain : (steps > high ? high / gain : reals[index]);
  });
}

}  // namespace quench::driver
