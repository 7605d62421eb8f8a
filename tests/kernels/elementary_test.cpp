// Quench's own functions against the maths library in double.
#include "kernels/elementary.h"

#include <bit>
#include <numbers>

#include <gtest/gtest.h>

namespace quench::kernels {
namespace {

using enum ops::UnaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kLargest = std::numeric_limits<float>::max();

/// The largest error in units of the last place, over a sample of all floats in [low, high].
/// Results below `floor` count as that large.
double worstUlps(float (*function)(float), double (*exact)(double), float low, float high,
                 double floor = std::numeric_limits<float>::min()) {
  constexpr uint32_t kPrimeStride = 4099;
  double worst = 0;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += kPrimeStride) {
    const auto x = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (x >= low && x <= high) {
      const double expected = exact(x);
      const double unit = std::ldexp(1.0, std::ilogb(std::max(std::fabs(expected), floor)) - 23);
      const double error = std::fabs(function(x) - expected) / unit;
      worst = std::isnan(error) ? kInfinity : std::max(worst, error);
    }
  }
  return worst;
}

template <ops::UnaryKind Kind>
float apply(float x) {
  return activation(Kind, x, 1.0F, 0.0F);
}

TEST(Elementary, FunctionsAreWithinAFewUnitsInTheLastPlace) {
  EXPECT_LE(worstUlps(apply<exp>, std::exp, -86.5F, 88.72F), 3);
  EXPECT_LE(worstUlps(logarithm, std::log, 1e-45F, kLargest), 3);
  EXPECT_LE(worstUlps(apply<tanh>, std::tanh, -kLargest, kLargest), 8);
  EXPECT_LE(worstUlps(apply<erf>, std::erf, -kLargest, kLargest), 8);
}

TEST(Elementary, SigmoidAndItsKinKeepTheirRelativeAccuracyInTheTails) {
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const auto swish = [](double x) { return x / (1 + std::exp(-x)); };
  const auto smooth = [](double x) {
    return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
  };
  EXPECT_LE(worstUlps(apply<sigmoid>, logistic, -86, kLargest), 5);
  EXPECT_LE(worstUlps(apply<silu>, swish, -86, kLargest), 5);
  EXPECT_LE(worstUlps(apply<softplus>, smooth, -86, kLargest), 5);
}

TEST(Elementary, GeluAndEluAreAccurateOnTheScaleOfOne) {
  const auto gaussian = [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); };
  const auto saturating = [](double x) { return x < 0 ? std::expm1(x) : x; };
  EXPECT_LE(worstUlps(apply<gelu>, gaussian, -kLargest, kLargest, 1), 4);
  EXPECT_LE(worstUlps(apply<elu>, saturating, -kLargest, kLargest, 1), 4);
}

TEST(Elementary, LimitsAreExactAndNanPassesThrough) {
  EXPECT_EQ(apply<exp>(0), 1);
  EXPECT_EQ(apply<exp>(-86.6F), 0);
  EXPECT_EQ(apply<exp>(-kInfinity), 0);
  EXPECT_EQ(apply<exp>(88.73F), kInfinity);
  EXPECT_EQ(logarithm(1.0F), 0);
  EXPECT_EQ(logarithm(0.0F), -kInfinity);
  EXPECT_EQ(apply<tanh>(-kInfinity), -1);
  EXPECT_EQ(apply<erf>(kInfinity), 1);
  EXPECT_EQ(apply<sigmoid>(-kInfinity), 0);
  EXPECT_EQ(apply<sigmoid>(kInfinity), 1);
  for (const ops::UnaryKind kind : {clamp, exp, tanh, erf, sigmoid, silu, gelu, softplus, elu,
                                    leaky_relu, hard_sigmoid, hard_swish}) {
    EXPECT_TRUE(std::isnan(activation(kind, NAN, 0.5F, 1.0F))) << toString(kind);
  }
}

}  // namespace
}  // namespace quench::kernels
