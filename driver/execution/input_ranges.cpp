#include "driver/execution/input_ranges.h"

#include <cmath>
#include <limits>

namespace quench::driver {
namespace {

// Honest data overshoots its calibration by a little, and may use only part of the range. Mixing up
// 0..1, -1..1 and 0..255 is well beyond these fractions of the calibrated width.
constexpr float kMaxOvershoot = 0.75F;
constexpr float kMinUse = 0.02F;

}  // namespace

InputRanges::InputRanges(const ops::Graph& graph) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const ops::Port& input : graph.inputs) {
    ranges_.push_back({input.name, kInfinity, -kInfinity});
  }
}

void InputRanges::add(std::span<const ops::Tensor> inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].element() != ops::ElementType::f32) {
      continue;
    }
    float low = ranges_[index].low;
    float high = ranges_[index].high;
    for (const float value : inputs[index].as<float>()) {
      if (std::isfinite(value)) {
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
    // Adding zero turns -0 into 0, so that the order of the samples cannot show.
    ranges_[index].low = low + 0;
    ranges_[index].high = high + 0;
  }
}

std::vector<artifact::CalibratedRange> InputRanges::ranges() const {
  std::vector<artifact::CalibratedRange> seen = ranges_;
  std::erase_if(seen,
                [](const artifact::CalibratedRange& range) { return range.low > range.high; });
  return seen;
}

void InputRanges::warnIfUnlike(std::span<const artifact::CalibratedRange> calibrated,
                               Reporter& reporter) const {
  for (const artifact::CalibratedRange& seen : ranges()) {
    const auto expected =
        std::ranges::find(calibrated, seen.input, &artifact::CalibratedRange::input);
    if (expected == calibrated.end()) {
      continue;
    }
    const float width = expected->high - expected->low;
    const bool outside =
        std::max(expected->low - seen.low, seen.high - expected->high) > kMaxOvershoot * width;
    if (outside || (seen.low < seen.high && seen.high - seen.low < kMinUse * width)) {
      reporter.warning(text("input '", seen.input, "' has values in ", seen.low, "..", seen.high,
                            outside ? ", far outside" : ", a sliver of", " the calibrated range ",
                            expected->low, "..", expected->high,
                            "; check that this data is preprocessed as the calibration data was"));
    }
  }
}

}  // namespace quench::driver
