// The clock and the statistics that benchmarks share.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace quench::driver {

using Clock = std::chrono::steady_clock;

inline double millisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// There is at least one value, and `percent` is under 100.
inline double percentile(std::vector<double> values, size_t percent) {
  std::ranges::sort(values);
  return values[values.size() * percent / 100];
}

}  // namespace quench::driver
