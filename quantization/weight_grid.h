// The values that one output channel's weights can be rounded to.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace quench::quantization {

/// Weights of four bits have a multiplier for each run of this many input channels within a tap.
inline constexpr int64_t kWeightGroup = 32;

/// Every weight is an i8 times the channel's scale. With multipliers, that i8 is its group's
/// multiplier times a code of four bits.
class WeightGrid {
 public:
  /// The scale is at least `leastScale`.
  static WeightGrid ofEightBits(std::span<const float> row, double leastScale);
  /// The row is taps of `inputs` weights each. The scale is wide enough, and `round` sees to it,
  /// that the integers are bounded in groups of this size (ops/bounded_groups.h).
  static WeightGrid ofBoundedGroups(std::span<const float> row, double leastScale, int64_t inputs,
                                    int groupSize);
  /// Likewise for the row. `power` weighs the error at each position.
  static WeightGrid ofFourBits(std::span<const float> row, double leastScale, int64_t inputs,
                               std::span<const float> power);

  float scale() const { return scale_; }

  /// Once for each position.
  int8_t round(size_t position, float weight) {
    if (groupSize_ > 0) {
      return roundWithinBound(position, weight);
    }
    if (multipliers_.empty()) {
      return static_cast<int8_t>(nearest(weight / scale_, -INT8_MAX, INT8_MAX));
    }
    const float multiplier = multipliers_[position];
    return static_cast<int8_t>(multiplier * code(weight / scale_, multiplier));
  }

 private:
  /// Half to even, without the library call that a baseline x86 needs for nearbyint.
  static float nearest(float value, float lowest, float highest) {
    constexpr float kRounder = 0x1.8p23F;
    return std::min(std::max(lowest, value), highest) + kRounder - kRounder;
  }
  static float code(float steps, float multiplier) { return nearest(steps / multiplier, -8, 7); }

  /// An index into `spent_`.
  size_t sumOf(size_t position, float weight) const;
  int8_t roundWithinBound(size_t position, float weight);
  float bestMultiplier(std::span<const float> group, std::span<const float> power) const;

  float scale_ = 1;
  /// For each position.
  std::vector<int8_t> multipliers_;
  /// These are for bounded groups. Each group has spent so much on each sign.
  int groupSize_ = 0;
  uint32_t inputs_ = 0;
  std::vector<uint8_t> spent_;
};

}  // namespace quench::quantization
