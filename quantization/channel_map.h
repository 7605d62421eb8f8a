// A change of each channel's offset and scale.
#pragma once

#include <algorithm>
#include <vector>

#include "quantization/channel_statistics.h"

namespace quench::quantization {

/// `x` becomes `(x - shift) * factor`. Without factors they are 1, and without shifts 0.
struct ChannelMap {
  std::vector<float> factors;
  std::vector<float> shifts;

  bool isIdentity() const { return factors.empty() && shifts.empty(); }
  float factor(size_t channel) const { return factors.empty() ? 1 : factors[channel]; }
  float shift(size_t channel) const { return shifts.empty() ? 0 : shifts[channel]; }

  Range operator()(size_t channel, Range range) const {
    return {(range.low - shift(channel)) * factor(channel),
            (range.high - shift(channel)) * factor(channel)};
  }
};

/// The least range that holds both.
inline Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

/// Of every channel once it is mapped, and of zero.
inline Range extentOf(const ChannelStatistics& statistics, const ChannelMap& map = {}) {
  Range all;
  for (size_t channel = 0; channel < statistics.channels(); ++channel) {
    all = hull(all, map(channel, statistics.extent(channel)));
  }
  return all;
}

}  // namespace quench::quantization
