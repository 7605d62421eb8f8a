#include "quantization/weights.h"

#include <array>
#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "ops/bounded_groups.h"

namespace quench::quantization {
namespace {

TEST(Weights, EachChannelsLargestWeightBecomes127AndTiesRoundToEven) {
  const auto real = ops::Tensor::of<float>({2, 3}, {127, 2.5F, -3.5F, 1, -31.75F, 0});
  const QuantizedWeights weights = quantizeWeights({real, {0, 0}}, {8, 1});
  EXPECT_EQ(weights.scales, (std::vector<float>{1, 0.25F}));
  EXPECT_EQ(weights.values, ops::Tensor::of<int8_t>({2, 3}, {127, 2, -4, 4, -127, 0}));
}

TEST(Weights, AChannelOfZerosHasAPositiveScale) {
  const QuantizedWeights weights =
      quantizeWeights({ops::Tensor::of<float>({1, 2}, {0, 0}), {0}}, {8, 1e-18F});
  EXPECT_TRUE(std::isnormal(weights.scales[0] * 1e-18F));
  EXPECT_EQ(weights.values, ops::Tensor::of<int8_t>({1, 2}, {0, 0}));
}

TEST(Weights, OnlyAScaleWhoseBiasWouldOverflowIsWidened) {
  const auto real = ops::Tensor::of<float>({2, 1}, {1e-7F, 1e-7F});
  const QuantizedWeights weights = quantizeWeights({real, {-4.5F, 0}}, {8, 0.01F});
  EXPECT_FLOAT_EQ(4.5F / (weights.scales[0] * 0.01F), 0x1p30F);
  EXPECT_EQ(weights.values.as<int8_t>()[1], 127);
}

TEST(Weights, FourBitGroupsHaveAMultiplierEachAndEndWithTheirTap) {
  // Two taps of 40 inputs: groups of 32, 8, 32 and 8.
  const std::array<float, 4> multipliers{15, 1, -4, 2};
  std::vector<float> values(80);
  for (int index = 0; index < 80; ++index) {
    values[index] =
        multipliers[index / 40 * 2 + index % 40 / 32] * static_cast<float>(index * 5 % 15 - 7);
  }
  values[0] = -112.5F;
  const QuantizedWeights weights =
      quantizeWeights({ops::Tensor::of({1, 2, 40}, values), {0}}, {4, 1});
  EXPECT_EQ(weights.scales, std::vector<float>{1});
  values[0] = -120;
  EXPECT_EQ(weights.dequantized(), ops::Tensor::of({1, 2, 40}, values));
}

TEST(Weights, AreBoundedInTheWidestGroupsThatTheNoiseAllows) {
  constexpr int64_t kInputs = 44;
  std::mt19937 random(1);
  std::vector<float> values(kInputs * 3 * 8);
  for (float& value : values) {
    value = static_cast<float>(random() % 2001) - 1000;
  }
  const FloatWeights real{ops::Tensor::of({8, 3, kInputs}, values), std::vector<float>(8)};
  for (const auto [growth, widest] : {std::pair(0, 0), {14, 4}, {100, 8}}) {
    const QuantizedWeights weights = quantizeWeights(real, {.allowedGrowth = 1.0 * growth});
    for (const int size : {4, 8}) {
      bool bounded = true;
      for (auto taps = weights.values.as<int8_t>(); !taps.empty(); taps = taps.subspan(kInputs)) {
        bounded &= ops::isBounded(taps.first(kInputs), size);
      }
      EXPECT_EQ(bounded, size <= widest) << growth << " " << size;
    }
    const ops::Tensor rounded = weights.dequantized();
    for (size_t index = 0; index < values.size(); ++index) {
      EXPECT_NEAR(rounded.as<float>()[index], values[index],
                  3 * weights.scales[index / (3 * kInputs)]);
    }
  }
}

}  // namespace
}  // namespace quench::quantization
