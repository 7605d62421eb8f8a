// Which input elements a Resize reads for one output position along one axis, and their weights.
// Reference and tuned kernels both take these from here.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/op.h"

namespace quench::kernels {

class ResizeTaps {
 public:
  /// `input` and `output` are the sizes along `axis`, and both are positive.
  ResizeTaps(const ops::Resize& op, size_t axis, int64_t input, int64_t output, int64_t position);

  /// Whether every position along the axis just copies the same position of the input.
  static bool isIdentity(const ops::Resize& op, size_t axis, int64_t input, int64_t output);

  /// One for nearest and two for plain linear. A tap may have the weight zero.
  int64_t count() const { return count_; }
  /// Always inside the input.
  int64_t source(int64_t tap) const { return std::clamp<int64_t>(first_ + tap, 0, input_ - 1); }
  float weight(int64_t tap) const { return static_cast<float>(rawWeight(tap) / total_); }

 private:
  double rawWeight(int64_t tap) const;

  const ops::Resize* op_;
  int64_t input_;
  double coordinate_ = 0;
  /// Below one when antialiasing widens the filter.
  double filterScale_ = 1;
  int64_t first_ = 0;
  int64_t count_ = 1;
  double total_ = 1;
};

}  // namespace quench::kernels
