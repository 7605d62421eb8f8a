// The values that are to share one scale, on an even grid that is finer than 8-bit steps.
#pragma once

#include <span>
#include <vector>

#include "quantization/channel_map.h"

namespace quench::quantization {

class Distribution {
 public:
  struct Cell {
    float centre;
    double count;
  };

  /// Everything that is added lies in `extent`.
  explicit Distribution(Range extent) : extent_(extent) {}

  /// Each channel counts with its weight, or with 1 if there are none.
  void add(const ChannelStatistics& statistics, const ChannelMap& map = {},
           std::span<const double> weights = {});

  Range extent() const { return extent_; }
  /// Exact zeros are apart from the cells, because any scale keeps them.
  double zeros() const { return zeros_; }
  /// Those that are not empty, in ascending order.
  std::vector<Cell> cells() const;

 private:
  static constexpr size_t kCells = 4096;

  void spread(Range range, double count);

  Range extent_;
  double zeros_ = 0;
  std::vector<double> counts_ = std::vector<double>(kCells);
};

}  // namespace quench::quantization
