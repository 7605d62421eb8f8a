#include "quantization/channel_noise.h"

#include <cmath>

#include "ir/constants.h"

namespace quench::quantization {
namespace {

// A channel counts as having at least this share of the mean variance. Otherwise one that the
// samples left constant would outweigh all the others.
constexpr double kLeastVarianceShare = 1e-3;
// The variance of a rounding error, in squared steps.
constexpr double kUniformVariance = 1.0 / 12;

}  // namespace

void ChannelStatistics::add(std::span<const float> values) {
  const size_t channels = sums_.size();
  for (size_t row = 0; row < values.size(); row += channels) {
    for (size_t channel = 0; channel < channels; ++channel) {
      const float value = values[row + channel];
      lowest_[channel] = std::min(lowest_[channel], value);
      highest_[channel] = std::max(highest_[channel], value);
      sums_[channel] += value;
      squares_[channel] += double{value} * value;
    }
    ++rows_;
  }
}

double ChannelStatistics::variance(size_t channel) const {
  const double mean = sums_[channel] / rows_;
  return std::max(0.0, squares_[channel] / rows_ - mean * mean);
}

Noise predictNoise(mlir::Operation* op, const ChannelStatistics& input,
                   const ChannelStatistics& result, std::span<const float> factors) {
  std::vector<double> inputPower;
  float low = 0;
  float high = 0;
  for (const auto [channel, factor] : llvm::enumerate(factors)) {
    inputPower.push_back(input.variance(channel) * factor * factor);
    low = std::min(low, input.lowest()[channel] * factor);
    high = std::max(high, input.highest()[channel] * factor);
  }
  struct Row {
    double largest = 0;
    double weightPower = 0;
    double inputPower = 0;
  };
  std::vector<Row> rows(result.highest().size());
  const std::span<const float> weights = nn::constantOf(op->getOperand(1))->as<float>();
  forEachWeight(op, [&](int64_t output, int64_t channel, int64_t index) {
    const double weight = weights[index] / factors[channel];
    Row& row = rows[output];
    row = {std::max(row.largest, std::fabs(weight)), row.weightPower + weight * weight,
           row.inputPower + inputPower[channel]};
  });

  const auto count = static_cast<double>(rows.size());
  double meanVariance = 0;
  for (size_t channel = 0; channel < rows.size(); ++channel) {
    meanVariance += result.variance(channel) / count;
  }
  Noise noise;
  const double inputStep = (double{high} - low) / UINT8_MAX;
  for (size_t channel = 0; channel < rows.size() && meanVariance > 0; ++channel) {
    const double share =
        kUniformVariance / count / (result.variance(channel) + kLeastVarianceShare * meanVariance);
    const double weightStep = rows[channel].largest / INT8_MAX;
    noise.fromInput += share * inputStep * inputStep * rows[channel].weightPower;
    noise.fromWeights += share * weightStep * weightStep * rows[channel].inputPower;
  }
  return noise;
}

}  // namespace quench::quantization
