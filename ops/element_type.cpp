#include "ops/element_type.h"

#include <algorithm>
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

}  // namespace

Half::Half(double value) : bits(std::signbit(value) ? kSign : 0) {
  const double magnitude = std::fabs(value);
  if (std::isnan(value)) {
    bits |= kQuietNan;
  } else if (magnitude >= kOverflowThreshold) {
    bits |= kInfinity;
  } else if (magnitude != 0) {
    // The significand includes its leading one, so a carry out of it lands in the exponent field.
    const int exponent = std::max(std::ilogb(magnitude), kLowestExponent);
    const auto significand =
        static_cast<int>(std::nearbyint(std::ldexp(magnitude, kFractionBits - exponent)));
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
    magnitude = std::ldexp(static_cast<float>(significand), exponent - kFractionBits);
  }
  return (bits & kSign) != 0 ? -magnitude : magnitude;
}

}  // namespace quench::ops
