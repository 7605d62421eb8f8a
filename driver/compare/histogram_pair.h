// How the float model's values and the artifact's are distributed, in the same bins.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace quench::driver {

/// The bins widen as values arrive, so that it needs only one pass.
class HistogramPair {
 public:
  struct Bin {
    int64_t reference = 0;
    int64_t candidate = 0;
  };

  /// Leaves out NaN and infinities.
  void add(std::span<const float> reference, std::span<const float> candidate);

  /// From the first that holds a value to the last. They evenly cover `low()..high()`.
  std::span<const Bin> bins() const;
  double low() const { return edge(bins().data() - bins_.data()); }
  double high() const { return low() + width_ * static_cast<double>(bins().size()); }

 private:
  double edge(int64_t bin) const { return low_ + width_ * static_cast<double>(bin); }
  void cover(double low, double high);
  void doubleWidth(bool downwards);

  double low_ = 0;
  double width_ = 0;
  std::vector<Bin> bins_;
};

}  // namespace quench::driver
