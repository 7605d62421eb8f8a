// What calibration keeps of one tensor, channel by channel, in one pass and in constant memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace quench::quantization {

struct Range {
  float low = 0;
  float high = 0;

  float width() const { return high - low; }
  bool operator==(const Range&) const = default;
};

/// The channels are the last axis. With one channel, it describes a tensor of any shape as a whole.
///
/// Each channel has a histogram of its own, so the tensor's distribution is known under any scaling
/// of its channels without running the model again. The bins are those of a float with three bits
/// of mantissa, so the counts are the same for any order of the data, however it is split.
class ChannelStatistics {
 public:
  /// So many values lay in this range.
  struct Bin {
    Range range;
    double count = 0;

    bool operator==(const Bin&) const = default;
  };

  ChannelStatistics(size_t channels, bool withHistograms);

  void add(std::span<const float> values);
  /// The two were constructed alike.
  void merge(ChannelStatistics other);

  size_t channels() const { return sums_.size(); }
  bool hasHistograms() const { return !counts_.empty(); }
  /// How many values each channel has had.
  uint64_t rows() const { return rows_[0]; }
  /// The rest means nothing once a value has been infinite or NaN.
  bool isFinite() const;

  /// From the lowest value to the highest, or zero if there has been none.
  Range extent(size_t channel) const;
  double variance(size_t channel) const;
  /// Those that are not empty. Exact zeros have a bin of no width.
  std::vector<Bin> bins(size_t channel) const;

  /// Shows each vector that holds state, to save or to fill.
  void fields(auto&& visit) {
    visit("rows", rows_);
    visit("lowest", lowest_);
    visit("highest", highest_);
    visit("sums", sums_);
    visit("squares", squares_);
    visit("counts", counts_);
  }

 private:
  /// The number of a channel's first bin among those of all floats. Its last holds its extreme.
  int32_t firstBinOf(size_t channel) const;
  std::vector<int32_t> firstBins() const;
  /// Moves the counts to suit the present extremes.
  void slide(std::span<const int32_t> formerFirstBins);

  std::vector<uint64_t> rows_ = {0};
  std::vector<float> lowest_;
  std::vector<float> highest_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  /// For each channel: the positive values by magnitude, the negative ones, and the zeros.
  std::vector<uint64_t> counts_;
};

}  // namespace quench::quantization
