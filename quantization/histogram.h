// The distribution of a tensor's values, gathered in one pass and in constant memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace quench::quantization {

/// Bins are a power of two wide, and merge in pairs when a larger value arrives. The result is
/// therefore the same for any order of the data, and however it is split and merged.
class Histogram {
 public:
  struct Bin {
    float centre;
    double count;

    bool operator==(const Bin&) const = default;
  };

  /// Returns false, and adds nothing, if a value is infinite or NaN.
  [[nodiscard]] bool add(std::span<const float> values);
  void merge(Histogram other);

  bool hasSeenValues() const { return hasSeenValues_; }
  /// The range of the values and zero.
  float lowest() const { return lowest_; }
  float highest() const { return highest_; }
  /// The bins that are not empty, in ascending order. Exact zeros are left out: any scale keeps
  /// them.
  std::vector<Bin> bins() const;

 private:
  // The largest magnitude falls in the upper half, so there are 8 to 16 bins to an 8-bit step.
  static constexpr int kBinsPerSign = 4096;
  static constexpr int kFinestExponent = -100;

  void cover(float lowest, float highest);

  bool hasSeenValues_ = false;
  float lowest_ = 0;
  float highest_ = 0;
  /// Bins are `2^exponent_` wide.
  int exponent_ = kFinestExponent;
  /// By magnitude: the positive values, then the negative ones.
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(size_t{2} * kBinsPerSign);
};

}  // namespace quench::quantization
