// The fixed order of a sum along a row, as docs/arithmetic.md defines it. Its partial sums are the
// lanes of one, two or four vectors, so every instruction set can follow it at full speed.
#pragma once

#include <array>
#include <cstdint>

namespace quench::kernels {

inline constexpr int kPartialSums = 16;

/// Whether a softmax or a reduction adds up rows of this length in that order. Shorter ones would
/// not fill the vectors, so they get a lane each and are added in ascending order.
constexpr bool isInterleaved(int64_t length) { return length >= kPartialSums; }

class InterleavedSum {
 public:
  /// The partial sum that takes the term at `position` in its row.
  float& operator[](int64_t position) { return partial_[position % kPartialSums]; }

  float total() const {
    std::array<float, kPartialSums> sums = partial_;
    for (int half = kPartialSums / 2; half > 0; half /= 2) {
      for (int index = 0; index < half; ++index) {
        sums[index] += sums[index + half];
      }
    }
    return sums[0];
  }

 private:
  std::array<float, kPartialSums> partial_{};
};

}  // namespace quench::kernels
