#include "ops/element_type.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace quench::ops {
namespace {

constexpr int kFractionBits = 10;
constexpr int kLowestExponent = -14;
constexpr uint16_t kSign = 0x8000;
constexpr uint16_t kInfinity = 0x7c00;
constexpr uint16_t kQuietNan = 0x7e00;
// Halfway between the largest finite value, 65504, and the next power of two.
constexpr double kOverflowThreshold = 65520;

constexpr int kDoubleFractionBits = std::numeric_limits<double>::digits - 1;
constexpr int kDoubleBias = std::numeric_limits<double>::max_exponent - 1;

double powerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleFractionBits);
}

}  // namespace

Half::Half(double value) : bits(std::signbit(value) ? kSign : 0) {
  const double magnitude = std::fabs(value);
  if (std::isnan(value)) {
    bits |= kQuietNan;
  } else if (magnitude >= kOverflowThreshold) {
    bits |= kInfinity;
  } else {
    const auto field = static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> kDoubleFractionBits);
    const int exponent = std::max(field - kDoubleBias, kLowestExponent);
    // The last place of this sum is the half's, so the addition rounds, and its low bits count.
    const double sum = magnitude + powerOfTwo(exponent - kFractionBits + kDoubleFractionBits);
    // The significand includes its leading one, so a carry out of it lands in the exponent field.
    const auto significand = static_cast<uint16_t>(std::bit_cast<uint64_t>(sum));
    bits |= static_cast<uint16_t>(((exponent - kLowestExponent) << kFractionBits) + significand);
  }
}

Half::operator float() const {
  const int field = (bits & kInfinity) >> kFractionBits;
  const int fraction = bits & ((1 << kFractionBits) - 1);
  float magnitude = 0;
  if ((bits & kInfinity) == kInfinity) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                              : std::numeric_limits<float>::quiet_NaN();
  } else {
    const int significand = field == 0 ? fraction : fraction + (1 << kFractionBits);
    const int exponent = std::max(field - 1, 0) + kLowestExponent;
    magnitude = static_cast<float>(significand * powerOfTwo(exponent - kFractionBits));
  }
  return std::copysign(magnitude, static_cast<float>(static_cast<int16_t>(bits)));
}

}  // namespace quench::ops
