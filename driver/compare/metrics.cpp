#include "driver/compare/metrics.h"

#include <algorithm>
#include <cmath>

#include "driver/text/formatting.h"

namespace quench::driver {

std::vector<float> realValues(const ops::TensorView& tensor) {
  return ops::withType(tensor.element, [&]<class T> {
    std::vector<float> values(tensor.size());
    if constexpr (std::is_same_v<T, ops::Boolean>) {
      std::ranges::transform(tensor.as<T>(), values.begin(),
                             [](T flag) { return flag ? 1.0F : 0.0F; });
    } else {
      std::ranges::transform(tensor.as<T>(), values.begin(),
                             [](T number) { return static_cast<float>(number); });
    }
    return values;
  });
}

std::vector<float> realValues(const ops::TensorView& tensor, const ops::Value& value) {
  std::vector<float> values = realValues(tensor);
  const auto [scale, zeroPoint] = value.quantization.value_or(ops::Quantization{});
  const std::vector<float> factors =
      value.channelFactors.empty() ? std::vector{1.0F} : value.channelFactors;
  for (size_t row = 0; row < values.size(); row += factors.size()) {
    for (size_t channel = 0; channel < factors.size(); ++channel) {
      values[row + channel] =
          (values[row + channel] - static_cast<float>(zeroPoint)) * scale / factors[channel];
    }
  }
  return values;
}

double sqnrDbOf(double signal, double noise) {
  return noise == 0 ? kMaxSqnrDb
                    : std::clamp(10 * std::log10(signal / noise), -kMaxSqnrDb, kMaxSqnrDb);
}

std::vector<float> errorOf(std::span<const float> reference, std::span<const float> candidate) {
  std::vector<float> error(reference.size());
  std::ranges::transform(reference, candidate, error.begin(), [](float expected, float actual) {
    return isSame(expected, actual) ? 0 : actual - expected;
  });
  return error;
}

void addTo(std::span<float> values, std::span<const float> error) {
  std::ranges::transform(values, error, values.begin(), std::plus());
}

void ErrorMeter::add(std::span<const float> reference, std::span<const float> candidate) {
  for (size_t index = 0; index < reference.size(); ++index) {
    const double expected = reference[index];
    const double actual = candidate[index];
    const double error = std::fabs(actual - expected);
    if (std::isfinite(error)) {
      signal_ += expected * expected;
      noise_ += error * error;
      candidatePower_ += actual * actual;
      product_ += expected * actual;
      maxError_ = std::max(maxError_, error);
    } else if (!isSame(reference[index], candidate[index])) {
      noise_ = std::numeric_limits<double>::infinity();
      maxError_ = std::numeric_limits<float>::max();
    }
  }
}

double ErrorMeter::cosine() const {
  if (noise_ == 0) {
    return 1;
  }
  const double norms = std::sqrt(signal_) * std::sqrt(candidatePower_);
  return norms == 0 || sawNonFiniteError() ? 0 : std::clamp(product_ / norms, -1.0, 1.0);
}

std::string decibels(const ErrorMeter& meter) {
  return meter.maxError() == 0 ? "identical" : fixed(meter.sqnrDb(), 1) + " dB";
}

size_t rankOf(std::span<const float> scores, size_t label) {
  size_t rank = 0;
  for (size_t other = 0; other < scores.size(); ++other) {
    // Written so that a NaN score for the label loses to every class.
    const bool loses =
        other < label ? !(scores[label] > scores[other]) : !(scores[label] >= scores[other]);
    rank += other != label && loses ? 1 : 0;
  }
  return rank;
}

}  // namespace quench::driver
