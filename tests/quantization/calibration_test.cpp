// Statistics, and the ranges and scales that are chosen from them.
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

ChannelStatistics statisticsOf(const std::vector<float>& values, size_t channels = 1) {
  ChannelStatistics statistics(channels, /*withHistograms=*/true);
  statistics.add(values);
  return statistics;
}

Distribution distributionOf(const std::vector<float>& values) {
  const ChannelStatistics statistics = statisticsOf(values);
  Distribution distribution(extentOf(statistics));
  distribution.add(statistics);
  return distribution;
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

TEST(Statistics, CountEachValueInABinThatHoldsIt) {
  const ChannelStatistics statistics = statisticsOf({3, 7, 0, 7, -1, 7, 3.1F, 7, -0.0F, 7}, 2);
  using Bins = std::vector<ChannelStatistics::Bin>;
  EXPECT_EQ(statistics.extent(0), (Range{-1, 3.1F}));
  EXPECT_EQ(statistics.bins(0), (Bins{{{3, 3.1F}, 2}, {{-1, -1}, 1}, {{0, 0}, 2}}));
  EXPECT_EQ(statistics.bins(1), (Bins{{{7, 7}, 5}}));
  EXPECT_EQ(statistics.variance(1), 0);
}

TEST(Statistics, CountTheSameInAnyOrderAndHoweverTheyAreSplit) {
  std::vector<float> values = longTailed(3000);
  values.insert(values.end(), 100, 1e-7F);
  std::ranges::sort(values, {}, [](float value) { return std::fabs(value); });
  ChannelStatistics growing = statisticsOf({});
  ChannelStatistics shrinking = statisticsOf({});
  for (size_t first = 0; first < values.size(); first += 100) {
    growing.add(std::span(values).subspan(first, 100));
    shrinking.merge(statisticsOf({values.rbegin() + first, values.rbegin() + first + 100}));
  }
  ChannelStatistics small = statisticsOf({values.begin(), values.begin() + 110});
  small.merge(statisticsOf({values.begin() + 110, values.end()}));
  const std::vector<ChannelStatistics::Bin> expected = statisticsOf(values).bins(0);
  EXPECT_EQ(growing.bins(0), expected);
  EXPECT_EQ(shrinking.bins(0), expected);
  EXPECT_EQ(small.bins(0), expected);
}

TEST(Statistics, HoldEveryFiniteFloatAndRememberAnyOther) {
  ChannelStatistics statistics = statisticsOf({Limits::denorm_min()});
  statistics.add(std::vector{Limits::max(), Limits::lowest()});
  EXPECT_TRUE(statistics.isFinite());
  EXPECT_EQ(statistics.bins(0).size(), 3U);
  for (const float other : {Limits::quiet_NaN(), -Limits::infinity()}) {
    ChannelStatistics spoilt = statisticsOf({1, other});
    spoilt.add(std::vector{1.0F});
    EXPECT_FALSE(spoilt.isFinite());
  }
}

TEST(Distribution, OfMappedChannelsIsThatOfTheMappedValues) {
  const std::vector<float> values = longTailed(200000);
  const ChannelMap map{{1, 3.3F}, {0.5F, -1}};
  std::vector<float> mapped = values;
  for (size_t index = 0; index < mapped.size(); ++index) {
    mapped[index] = (mapped[index] - map.shift(index % 2)) * map.factor(index % 2);
  }
  const ChannelStatistics statistics = statisticsOf(values, 2);
  Distribution distribution(extentOf(statistics, map));
  distribution.add(statistics, map);
  std::ranges::sort(mapped);
  EXPECT_EQ(distribution.extent(), (Range{mapped.front(), mapped.back()}));
  const Range range = chooseRange(distribution, {RangeMethod::percentile, 99});
  EXPECT_NEAR(range.low, mapped[2000], 0.1);
  EXPECT_NEAR(range.high, mapped[198000], 0.1);
}

TEST(Range, KlGivesUpALoneOutlierAndKeepsAnEvenSpreadWhole) {
  std::vector<float> values = longTailed(1000000);
  values.push_back(200);
  const Range clipped = chooseRange(distributionOf(values), {RangeMethod::kl});
  EXPECT_GT(clipped.high, 7);
  EXPECT_LT(clipped.high, 40);
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(index) / 1e6F;
  }
  EXPECT_EQ(chooseRange(distributionOf(values), {RangeMethod::kl}), (Range{0, 1}));
}

TEST(Range, MinmaxCoversEveryValueAndZero) {
  EXPECT_EQ(chooseRange(distributionOf({2, 5}), {RangeMethod::minmax}), (Range{0, 5}));
  EXPECT_EQ(chooseRange(distributionOf({-7, 1}), {RangeMethod::minmax}), (Range{-7, 1}));
}

TEST(Range, MseRoundsBetterThanMinmaxInAnyUnit) {
  for (const float unit : {1e-9F, 1.0F, 1e9F}) {
    const std::vector<float> values = longTailed(1000000, unit);
    const Distribution distribution = distributionOf(values);
    EXPECT_LT(roundingError(values, chooseRange(distribution, {RangeMethod::mse})),
              0.9 * roundingError(values, chooseRange(distribution, {RangeMethod::minmax})));
  }
}

TEST(Range, NoStepsAreSpentWhereTheActivationHasSaturated) {
  const Distribution distribution = distributionOf(longTailed(10000, 20));
  const auto limited = [](std::span<const float> points) {
    std::vector<float> results(points.begin(), points.end());
    for (float& result : results) {
      result = std::clamp(result, -3.0F, 6.0F);
    }
    return results;
  };
  const Range range = chooseRange(distribution, {RangeMethod::mse}, limited);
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
        quantizationFor(chooseRange(distributionOf({-extreme, extreme}), {RangeMethod::mse}));
    EXPECT_TRUE(std::isnormal(scale) && scale > 0) << extreme;
    EXPECT_TRUE(zeroPoint >= -128 && zeroPoint <= 127) << extreme;
  }
}

}  // namespace
}  // namespace quench::quantization
