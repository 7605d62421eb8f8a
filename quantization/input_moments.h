// The mean and covariance of what an op's weights multiply, estimated from a sample of its windows.
#pragma once

#include <span>
#include <vector>

#include "ops/op.h"
#include "ops/tensor.h"

namespace quench::quantization {

/// Some positions in a row of weights, and the moments of the inputs that they meet. Correlation
/// between blocks is ignored, which keeps time and memory linear in the length of a row.
struct MomentBlock {
  int64_t group = 0;
  std::vector<int64_t> positions;
  std::vector<double> sums;
  /// The lower triangle of a square matrix with a row for each position.
  std::vector<float> products;
};

class InputMoments {
 public:
  /// For a Conv or a Linear with weights of this shape, which will see `sampleCount` inputs.
  InputMoments(const ops::Op& op, const ops::Extents& weights, size_t sampleCount);

  void add(const ops::TensorView& input);
  /// The two are for the same op.
  void merge(const InputMoments& other);

  int64_t groups() const { return groups_; }
  int64_t windowCount() const { return windowCount_[0]; }
  std::span<const MomentBlock> blocks() const { return blocks_; }

  /// Shows each vector that holds state, to save or to fill.
  void fields(auto&& visit) {
    visit("windows", windowCount_);
    for (MomentBlock& block : blocks_) {
      visit("window_sums", block.sums);
      visit("window_products", block.products);
    }
  }

 private:
  /// `windows` holds a few, each as [tap][channel].
  void accumulate(std::span<const float> windows, int64_t channels);

  ops::Op op_;
  ops::Extents weights_;
  int64_t groups_;
  int64_t windowsPerSample_;
  std::vector<int64_t> windowCount_ = {0};
  std::vector<MomentBlock> blocks_;
};

}  // namespace quench::quantization
