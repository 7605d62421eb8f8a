#include "driver/metrics.h"

#include <algorithm>
#include <cmath>

namespace quench::driver {

std::vector<float> realValues(const ops::TensorView& tensor,
                              const std::optional<ops::Quantization>& quantization) {
  if (tensor.element == ops::ElementType::f32) {
    return {tensor.as<float>().begin(), tensor.as<float>().end()};
  }
  const auto [scale, zeroPoint] = quantization.value_or(ops::Quantization{});
  std::vector<float> values(tensor.size());
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    values[index] = static_cast<float>(ops::elementAsDouble(tensor, index) - zeroPoint) * scale;
  }
  return values;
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
    } else if (expected != actual && !(std::isnan(expected) && std::isnan(actual))) {
      noise_ = std::numeric_limits<double>::infinity();
      maxError_ = std::numeric_limits<float>::max();
    }
  }
}

double ErrorMeter::sqnrDb() const {
  return noise_ == 0 ? kMaxSqnrDb
                     : std::clamp(10 * std::log10(signal_ / noise_), -kMaxSqnrDb, kMaxSqnrDb);
}

double ErrorMeter::cosine() const {
  if (noise_ == 0) {
    return 1;
  }
  const double norms = std::sqrt(signal_) * std::sqrt(candidatePower_);
  return norms == 0 || std::isinf(noise_) ? 0 : std::clamp(product_ / norms, -1.0, 1.0);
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
