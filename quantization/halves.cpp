#include "quantization/halves.h"

#include <algorithm>
#include <cmath>

namespace quench::quantization {
namespace {

constexpr float kLargestHalf = 65504;
/// Below this an f16 has fewer than its eleven bits.
constexpr float kSmallestNormalHalf = 0x1p-14F;
/// How far from the calibration data's magnitude other data may lie, either way.
constexpr float kHeadroom = 16;

}  // namespace

std::optional<ops::Tensor> roundToHalves(const ops::TensorView& tensor) {
  ops::Tensor rounded(ops::ElementType::f16, tensor.shape);
  ops::Half* next = rounded.as<ops::Half>().data();
  for (std::span<const float> rest = tensor.as<float>(); !rest.empty();) {
    const std::span<const float> entry = rest.first(tensor.size() / tensor.shape[0]);
    rest = rest.subspan(entry.size());
    float largest = 0;
    for (const float value : entry) {
      if (!(std::fabs(value) <= kLargestHalf)) {
        return std::nullopt;
      }
      largest = std::max(largest, std::fabs(value));
      *next++ = ops::Half(value);
    }
    if (largest > 0 && largest < kSmallestNormalHalf) {
      return std::nullopt;
    }
  }
  return rounded;
}

std::optional<ops::Tensor> roundThroughHalves(const ops::TensorView& tensor) {
  const std::optional<ops::Tensor> halves = roundToHalves(tensor);
  if (!halves) {
    return std::nullopt;
  }
  ops::Tensor rounded(ops::ElementType::f32, tensor.shape);
  std::ranges::transform(halves->as<ops::Half>(), rounded.as<float>().begin(),
                         [](ops::Half half) { return static_cast<float>(half); });
  return rounded;
}

bool suitsHalves(float magnitude) {
  return magnitude * kHeadroom < kLargestHalf && magnitude >= kSmallestNormalHalf * kHeadroom;
}

}  // namespace quench::quantization
