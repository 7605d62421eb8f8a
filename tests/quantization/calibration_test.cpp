// Histograms, and the ranges and scales that are chosen from them.
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include <gtest/gtest.h>

#include "quantization/range.h"

namespace quench::quantization {
namespace {

using Limits = std::numeric_limits<float>;

/// Laplace's distribution, whose long tails are worth clipping.
std::vector<float> longTailed(size_t count, float unit = 1) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) {
    const double uniform = (static_cast<double>(random()) + 1) / 4294967296.0;
    value = static_cast<float>(std::log(uniform)) * (random() % 2 == 0 ? unit : -unit);
  }
  return values;
}

Histogram histogramOf(const std::vector<float>& values) {
  Histogram histogram;
  EXPECT_TRUE(histogram.add(values));
  return histogram;
}

double roundingError(const std::vector<float>& values, Range range) {
  const auto [scale, zeroPoint] = quantizationFor(range);
  double error = 0;
  for (const double value : values) {
    const double steps =
        std::clamp(std::round(value / scale), -128.0 - zeroPoint, 127.0 - zeroPoint);
    error += std::pow(steps * scale - value, 2);
  }
  return error;
}

TEST(Histogram, CountsEachValueButZeroInABinThatHoldsIt) {
  const Histogram histogram = histogramOf({3, 0, -1, 3, -0.0F, 2});
  EXPECT_EQ(histogram.lowest(), -1);
  EXPECT_EQ(histogram.highest(), 3);
  EXPECT_EQ(histogram.bins(), (std::vector<Histogram::Bin>{{-1, 1}, {2 + 0x1p-11F, 1}, {3, 2}}));
}

TEST(Histogram, IsTheSameInAnyOrderAndHoweverItIsSplit) {
  std::vector<float> values = longTailed(3000);
  std::ranges::sort(values, {}, [](float value) { return std::fabs(value); });
  Histogram growing;
  Histogram shrinking;
  for (size_t first = 0; first < values.size(); first += 100) {
    ASSERT_TRUE(growing.add(std::span(values).subspan(first, 100)));
    shrinking.merge(histogramOf({values.rbegin() + first, values.rbegin() + first + 100}));
  }
  Histogram small = histogramOf({values.begin(), values.begin() + 10});
  small.merge(histogramOf({values.begin() + 10, values.end()}));
  const std::vector<Histogram::Bin> expected = histogramOf(values).bins();
  EXPECT_EQ(growing.bins(), expected);
  EXPECT_EQ(shrinking.bins(), expected);
  EXPECT_EQ(small.bins(), expected);
}

TEST(Histogram, HoldsEveryFiniteFloatAndNothingElse) {
  Histogram histogram = histogramOf({Limits::denorm_min()});
  ASSERT_TRUE(histogram.add(std::vector{Limits::max(), Limits::lowest()}));
  const std::vector<Histogram::Bin> before = histogram.bins();
  EXPECT_EQ(before.size(), 3U);
  EXPECT_FALSE(histogram.add(std::vector{1.0F, Limits::quiet_NaN()}));
  EXPECT_FALSE(histogram.add(std::vector{1.0F, -Limits::infinity()}));
  EXPECT_EQ(histogram.bins(), before);
}

TEST(Range, MinmaxCoversEveryValueAndZero) {
  EXPECT_EQ(chooseRange(histogramOf({2, 5}), RangeMethod::minmax), (Range{0, 5}));
  EXPECT_EQ(chooseRange(histogramOf({-7, 1}), RangeMethod::minmax), (Range{-7, 1}));
}

TEST(Range, MseRoundsBetterThanMinmaxInAnyUnit) {
  for (const float unit : {1e-9F, 1.0F, 1e9F}) {
    const std::vector<float> values = longTailed(1000000, unit);
    const Histogram histogram = histogramOf(values);
    EXPECT_LT(roundingError(values, chooseRange(histogram, RangeMethod::mse)),
              0.9 * roundingError(values, chooseRange(histogram, RangeMethod::minmax)));
  }
}

TEST(Range, NoStepsAreSpentWhereTheActivationHasSaturated) {
  const Histogram histogram = histogramOf(longTailed(10000, 20));
  const auto limited = [](std::span<const float> points) {
    std::vector<float> results(points.begin(), points.end());
    for (float& result : results) {
      result = std::clamp(result, -3.0F, 6.0F);
    }
    return results;
  };
  const Range range = chooseRange(histogram, RangeMethod::mse, limited);
  EXPECT_NEAR(range.low, -4, 1);
  EXPECT_NEAR(range.high, 7, 1);
}

TEST(Range, ParametersCoverTheRangeAndHoldZero) {
  EXPECT_EQ(quantizationFor({-32, 95.5F}), (ops::Quantization{0.5F, -64}));
  EXPECT_EQ(quantizationFor({100, 255}), (ops::Quantization{1, -128}));
  EXPECT_EQ(quantizationFor({-255, -100}), (ops::Quantization{1, 127}));
}

TEST(Range, TheScaleIsUsableForAnyData) {
  for (const float extreme : {0.0F, Limits::denorm_min(), 1e-30F, Limits::max()}) {
    const auto [scale, zeroPoint] =
        quantizationFor(chooseRange(histogramOf({-extreme, extreme}), RangeMethod::mse));
    EXPECT_TRUE(std::isnormal(scale) && scale > 0) << extreme;
    EXPECT_TRUE(zeroPoint >= -128 && zeroPoint <= 127) << extreme;
  }
}

}  // namespace
}  // namespace quench::quantization
