// Statistics of each channel of an activation, and the rounding noise that they predict.
#pragma once

#include <span>
#include <vector>

#include "ir/dialect.h"
#include "ops/groups.h"

namespace quench::quantization {

/// The channels are the last axis. Ranges include zero.
class ChannelStatistics {
 public:
  explicit ChannelStatistics(size_t channels)
      : lowest_(channels), highest_(channels), sums_(channels), squares_(channels) {}

  void add(std::span<const float> values);

  std::span<const float> lowest() const { return lowest_; }
  std::span<const float> highest() const { return highest_; }
  double variance(size_t channel) const;

 private:
  std::vector<float> lowest_;
  std::vector<float> highest_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  double rows_ = 0;
};

/// Calls `visit(output channel, input channel, index)` for each weight of an op.
template <class Visitor>
void forEachWeight(mlir::Operation* op, Visitor visit) {
  const ops::Extents shape = ops::extentsOf(nn::shapeOf(op->getOperand(1)));
  const int64_t groups = ops::groupsOf(nn::specOf(op));
  const int64_t taps = ops::elementCount(ops::spatialAxes(shape));
  int64_t index = 0;
  for (int64_t output = 0; output < shape[0]; ++output) {
    const int64_t first = output / (shape[0] / groups) * shape.back();
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t input = first; input < first + shape.back(); ++input) {
        visit(output, input, index++);
      }
    }
  }
}

/// Noise power over signal power in an op's result, averaged over its channels.
struct Noise {
  double fromInput = 0;
  double fromWeights = 0;
};

/// What rounding to 8 bits would add to an op with constant weights, if each channel of its input
/// were first multiplied by its factor and the weights divided to match.
Noise predictNoise(mlir::Operation* op, const ChannelStatistics& input,
                   const ChannelStatistics& result, std::span<const float> factors);

}  // namespace quench::quantization
