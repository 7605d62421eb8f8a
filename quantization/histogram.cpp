#include "quantization/histogram.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quench::quantization {

void Histogram::cover(float lowest, float highest) {
  lowest_ = std::min(lowest_, lowest);
  highest_ = std::max(highest_, highest);
  int shift = 0;
  while (std::max(-lowest_, highest_) >= std::ldexp(double{kBinsPerSign}, exponent_ + shift)) {
    ++shift;
  }
  if (shift == 0) {
    return;
  }
  exponent_ += shift;
  for (const int first : {0, kBinsPerSign}) {
    for (int bin = 1; bin < kBinsPerSign; ++bin) {
      counts_[first + (bin >> std::min(shift, 30))] += std::exchange(counts_[first + bin], 0);
    }
  }
}

bool Histogram::add(std::span<const float> values) {
  float lowest = 0;
  float highest = 0;
  bool finite = true;
  for (const float value : values) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    finite &= std::isfinite(value);
  }
  if (!finite) {
    return false;
  }
  hasSeenValues_ = hasSeenValues_ || !values.empty();
  cover(lowest, highest);
  const float binsPerUnit = std::ldexp(1.0F, -exponent_);
  uint64_t* counts = counts_.data();
  for (const float value : values) {
    const auto bin = static_cast<int>(std::fabs(value) * binsPerUnit);
    counts[bin + (value < 0 ? kBinsPerSign : 0)] += value != 0 ? 1 : 0;
  }
  return true;
}

void Histogram::merge(Histogram other) {
  hasSeenValues_ = hasSeenValues_ || other.hasSeenValues_;
  cover(other.lowest_, other.highest_);
  other.cover(lowest_, highest_);
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
}

std::vector<Histogram::Bin> Histogram::bins() const {
  std::vector<Bin> bins;
  for (int bin = -kBinsPerSign; bin < kBinsPerSign; ++bin) {
    if (const uint64_t count = counts_[bin < 0 ? kBinsPerSign - 1 - bin : bin]) {
      const float centre = std::ldexp(static_cast<float>(bin) + 0.5F, exponent_);
      bins.push_back({std::clamp(centre, lowest_, highest_), static_cast<double>(count)});
    }
  }
  return bins;
}

}  // namespace quench::quantization
