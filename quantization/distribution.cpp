#include "quantization/distribution.h"

namespace quench::quantization {

void Distribution::add(const ChannelStatistics& statistics, const ChannelMap& map,
                       std::span<const double> weights) {
  for (size_t channel = 0; channel < statistics.channels(); ++channel) {
    for (const ChannelStatistics::Bin& bin : statistics.bins(channel)) {
      spread(map(channel, bin.range), bin.count * (weights.empty() ? 1 : weights[channel]));
    }
  }
}

void Distribution::spread(Range range, double count) {
  if (range == Range{}) {
    zeros_ += count;
    return;
  }
  const auto position = [&](float value) {
    return (double{value} - extent_.low) / (double{extent_.high} - extent_.low) * kCells;
  };
  const double from = position(range.low);
  const double to = position(range.high);
  const size_t first = std::min(static_cast<size_t>(from), kCells - 1);
  const size_t last = std::min(static_cast<size_t>(to), kCells - 1);
  if (first == last) {
    counts_[first] += count;
    return;
  }
  const double density = count / (to - from);
  counts_[first] += density * (static_cast<double>(first + 1) - from);
  for (size_t cell = first + 1; cell < last; ++cell) {
    counts_[cell] += density;
  }
  counts_[last] += density * (to - static_cast<double>(last));
}

std::vector<Distribution::Cell> Distribution::cells() const {
  const double width = (double{extent_.high} - extent_.low) / kCells;
  std::vector<Cell> cells;
  for (size_t cell = 0; cell < kCells; ++cell) {
    if (counts_[cell] > 0) {
      const double centre = extent_.low + (static_cast<double>(cell) + 0.5) * width;
      cells.push_back({static_cast<float>(centre), counts_[cell]});
    }
  }
  return cells;
}

}  // namespace quench::quantization
