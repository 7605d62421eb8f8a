// The weights that x86 without VNNI multiplies fastest.
//
// `vpmaddubsw` adds two products of u8 and i8 into a 16-bit lane, and saturates. Where the weights
// rule that out for every input, several such lanes can even be added before they are widened.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace quench::ops {

/// 255 times this still fits i16.
inline constexpr int kGroupBound = 128;
/// How many weights may share a lane. Weights that are bounded for one size are for the smaller.
inline constexpr int kGroupSizes[] = {2, 4, 8};

/// A tap's input channels are cut into runs of two groups, which take turns pair by pair.
constexpr int64_t groupOf(int64_t channel, int groupSize) {
  return channel / (2 * groupSize) * 2 + channel / 2 % 2;
}

/// Whether in every group the positive weights sum to at most the bound, and the negative ones to
/// at least its negative. `tap` is what one output channel has for one tap.
inline bool isBounded(std::span<const int8_t> tap, int groupSize) {
  const auto channels = static_cast<int64_t>(tap.size());
  for (int64_t run = 0; run < channels; run += 2 * groupSize) {
    int sums[2][2] = {};
    for (int64_t channel = run; channel < std::min(run + 2 * groupSize, channels); ++channel) {
      int& sum = sums[groupOf(channel, groupSize) % 2][tap[channel] < 0];
      sum += tap[channel] < 0 ? -tap[channel] : tap[channel];
      if (sum > kGroupBound) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace quench::ops
