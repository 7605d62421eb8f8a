#include "quantization/channel_statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace quench::quantization {
namespace {

// A bin's number is the exponent of a float and the first three bits of its mantissa.
constexpr int kDroppedBits = 20;
constexpr int32_t kBinsPerOctave = 8;
// Below these octaves a value is a small part of any 8-bit step, and shares the first bin.
constexpr int32_t kBinsPerSign = 12 * kBinsPerOctave;
constexpr int32_t kZeroBin = 2 * kBinsPerSign;
constexpr size_t kBinsPerChannel = kZeroBin + 1;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

int32_t binOf(float value) { return (std::bit_cast<int32_t>(value) & INT32_MAX) >> kDroppedBits; }
float startOfBin(int32_t bin) { return std::bit_cast<float>(bin << kDroppedBits); }

}  // namespace

ChannelStatistics::ChannelStatistics(size_t channels, bool withHistograms)
    : lowest_(channels, kInfinity),
      highest_(channels, -kInfinity),
      sums_(channels),
      squares_(channels),
      counts_(withHistograms ? channels * kBinsPerChannel : 0) {}

void ChannelStatistics::add(std::span<const float> values) {
  const size_t count = channels();
  const std::vector<int32_t> former = firstBins();
  for (size_t row = 0; row < values.size(); row += count) {
    for (size_t channel = 0; channel < count; ++channel) {
      const float value = values[row + channel];
      lowest_[channel] = std::min(lowest_[channel], value);
      highest_[channel] = std::max(highest_[channel], value);
      sums_[channel] += value;
      squares_[channel] += double{value} * value;
    }
  }
  rows_[0] += values.size() / count;
  if (!hasHistograms() || !isFinite()) {
    return;
  }
  slide(former);
  const std::vector<int32_t> first = firstBins();
  // A few channels at a time, so that their counts stay in the first-level cache.
  constexpr size_t kStrip = 32;
  for (size_t start = 0; start < count; start += kStrip) {
    const size_t width = std::min(kStrip, count - start);
    uint64_t* counts = &counts_[start * kBinsPerChannel];
    for (size_t row = start; row < values.size(); row += count) {
      int32_t bins[kStrip];
      for (size_t index = 0; index < width; ++index) {
        const float value = values[row + index];
        const int32_t bin = std::max(binOf(value) - first[start + index], 0);
        bins[index] = value == 0 ? kZeroBin : bin + (value < 0 ? kBinsPerSign : 0);
      }
      for (size_t index = 0; index < width; ++index) {
        ++counts[index * kBinsPerChannel + bins[index]];
      }
    }
  }
}

void ChannelStatistics::merge(ChannelStatistics other) {
  const std::vector<int32_t> ours = firstBins();
  const std::vector<int32_t> theirs = other.firstBins();
  for (size_t channel = 0; channel < channels(); ++channel) {
    lowest_[channel] = other.lowest_[channel] = std::min(lowest_[channel], other.lowest_[channel]);
    highest_[channel] = other.highest_[channel] =
        std::max(highest_[channel], other.highest_[channel]);
    sums_[channel] += other.sums_[channel];
    squares_[channel] += other.squares_[channel];
  }
  rows_[0] += other.rows_[0];
  if (hasHistograms()) {
    slide(ours);
    other.slide(theirs);
    std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
  }
}

bool ChannelStatistics::isFinite() const {
  for (size_t channel = 0; channel < channels(); ++channel) {
    const Range range = extent(channel);
    if (!std::isfinite(squares_[channel] + sums_[channel] + range.low + range.high)) {
      return false;
    }
  }
  return true;
}

Range ChannelStatistics::extent(size_t channel) const {
  // Adding zero turns -0 into 0, so that the order of the samples cannot show.
  return lowest_[channel] > highest_[channel] ? Range{}
                                              : Range{lowest_[channel] + 0, highest_[channel] + 0};
}

double ChannelStatistics::variance(size_t channel) const {
  const auto rows = static_cast<double>(std::max<uint64_t>(rows_[0], 1));
  const double mean = sums_[channel] / rows;
  return std::max(0.0, squares_[channel] / rows - mean * mean);
}

std::vector<ChannelStatistics::Bin> ChannelStatistics::bins(size_t channel) const {
  const Range all = extent(channel);
  const int32_t first = firstBinOf(channel);
  const auto limit = [&](float value) { return std::clamp(value, all.low, all.high); };
  std::vector<Bin> bins;
  for (int32_t index = 0; index <= kZeroBin; ++index) {
    const auto count = static_cast<double>(counts_[channel * kBinsPerChannel + index]);
    if (count == 0) {
      continue;
    }
    const int32_t bin = index % kBinsPerSign;
    const float inner = bin == 0 ? 0 : startOfBin(first + bin);
    const float outer = index == kZeroBin ? 0 : startOfBin(first + bin + 1);
    bins.push_back({index < kBinsPerSign ? Range{limit(inner), limit(outer)}
                                         : Range{limit(-outer), limit(-inner)},
                    count});
  }
  return bins;
}

int32_t ChannelStatistics::firstBinOf(size_t channel) const {
  const Range range = extent(channel);
  return std::max(std::max(binOf(range.low), binOf(range.high)) + 1 - kBinsPerSign, 0);
}

std::vector<int32_t> ChannelStatistics::firstBins() const {
  std::vector<int32_t> bins(hasHistograms() ? channels() : 0);
  for (size_t channel = 0; channel < bins.size(); ++channel) {
    bins[channel] = firstBinOf(channel);
  }
  return bins;
}

void ChannelStatistics::slide(std::span<const int32_t> formerFirstBins) {
  for (size_t channel = 0; channel < channels(); ++channel) {
    const int32_t shift = firstBinOf(channel) - formerFirstBins[channel];
    for (int32_t sign = 0; shift > 0 && sign < 2; ++sign) {
      uint64_t* counts = &counts_[channel * kBinsPerChannel + size_t{kBinsPerSign} * sign];
      for (int32_t bin = 1; bin < kBinsPerSign; ++bin) {
        counts[std::max(bin - shift, 0)] += std::exchange(counts[bin], 0);
      }
    }
  }
}

}  // namespace quench::quantization
