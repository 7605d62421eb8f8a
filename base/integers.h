// Integer arithmetic that C++ lacks: rounding divisions, and sums and products that saturate.
#pragma once

#include <cstdint>
#include <limits>

namespace quench {

/// What a saturated result holds, with either sign. It is above every stated limit.
inline constexpr int64_t kSaturated = std::numeric_limits<int64_t>::max();

/// The divisor must be positive in these three.
constexpr int64_t floorDiv(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t ceilDiv(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}
constexpr int64_t floorMod(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return ceilDiv(value, multiple) * multiple;
}

constexpr int64_t saturatingAdd(int64_t left, int64_t right) {
  int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) {
    return left < 0 ? -kSaturated : kSaturated;
  }
  return sum;
}

constexpr int64_t saturatingMultiply(int64_t left, int64_t right) {
  int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) {
    return (left < 0) != (right < 0) ? -kSaturated : kSaturated;
  }
  return product;
}

}  // namespace quench
