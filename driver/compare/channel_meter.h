// The SQNR of each channel. Loud channels rule a whole tensor's, and hide what the quiet ones lost.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/graph.h"

namespace quench::driver {

struct ChannelError {
  int64_t channel = 0;
  double sqnrDb = 0;
};

class ChannelMeter {
 public:
  /// One that measures nothing.
  ChannelMeter() = default;
  /// For a tensor inside a model, where channels are last.
  static ChannelMeter ofLayer(const ops::Shape& shape);
  /// An output keeps the model's layout, so this guesses which axis holds its channels.
  static ChannelMeter ofOutput(const ops::Graph& graph, ops::ValueId output);

  void add(std::span<const float> reference, std::span<const float> candidate,
           const ops::Extents& shape);

  std::optional<size_t> axis() const { return axis_; }
  int64_t count() const { return std::ssize(signal_); }
  /// Leaves out the channels that are always zero in the float model, which have no SQNR.
  std::vector<ChannelError> all() const;
  /// The few worst of those, in order.
  std::vector<ChannelError> worst() const;

 private:
  ChannelMeter(const ops::Shape& shape, size_t axis);

  std::optional<size_t> axis_;
  std::vector<double> signal_;
  std::vector<double> noise_;
};

}  // namespace quench::driver
