#include "driver/compare/histogram_pair.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace quench::driver {
namespace {

// Widening leaves up to half of them empty, and the rest are about as many as a small chart shows.
constexpr int64_t kBins = 96;

}  // namespace

void HistogramPair::add(std::span<const float> reference, std::span<const float> candidate) {
  for (const auto& [values, counter] :
       {std::pair(reference, &Bin::reference), {candidate, &Bin::candidate}}) {
    float low = std::numeric_limits<float>::infinity();
    float high = -low;
    for (const float value : values) {
      if (std::isfinite(value)) {
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
    if (low > high) {
      continue;
    }
    cover(low, high);
    const double density = 1 / width_;
    for (const float value : values) {
      if (std::isfinite(value)) {
        ++(bins_[std::min(static_cast<int64_t>((value - low_) * density), kBins - 1)].*counter);
      }
    }
  }
}

void HistogramPair::cover(double low, double high) {
  if (bins_.empty()) {
    // A spare bin at each end saves widening for a value that was merely rounded outwards.
    const double least = std::max<double>(std::fabs(low) * std::numeric_limits<float>::epsilon(),
                                          std::numeric_limits<float>::min());
    width_ = std::max((high - low) / (kBins - 3), least);
    low_ = low - 1.5 * width_;
    bins_.resize(kBins);
  }
  while (low < low_ || high > edge(kBins)) {
    doubleWidth(low < low_);
  }
}

void HistogramPair::doubleWidth(bool downwards) {
  std::vector<Bin> wider(kBins);
  for (int64_t index = 0; index < kBins; ++index) {
    Bin& bin = wider[(index + (downwards ? kBins : 0)) / 2];
    bin.reference += bins_[index].reference;
    bin.candidate += bins_[index].candidate;
  }
  bins_ = std::move(wider);
  low_ = downwards ? edge(-kBins) : low_;
  width_ *= 2;
}

std::span<const HistogramPair::Bin> HistogramPair::bins() const {
  const auto isUsed = [](const Bin& bin) { return bin.reference + bin.candidate > 0; };
  if (bins_.empty()) {
    return bins_;
  }
  return {std::ranges::find_if(bins_, isUsed),
          std::find_if(bins_.rbegin(), bins_.rend(), isUsed).base()};
}

}  // namespace quench::driver
