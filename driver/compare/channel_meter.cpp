#include "driver/compare/channel_meter.h"

#include <algorithm>

#include "driver/compare/metrics.h"

namespace quench::driver {
namespace {

constexpr size_t kWorstChannels = 5;
// A longer axis is a signal or a flattened image. The largest vocabularies fit.
constexpr int64_t kMaxChannels = int64_t{1} << 18;

bool canHoldChannels(const ops::Dim& dim) {
  return dim.isConstant() && dim.value() > 1 && dim.value() <= kMaxChannels;
}

/// Whether the last op to make the value, changes of type apart, changes its layout.
bool isReordered(const ops::Graph& graph, ops::ValueId value) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->outputs[0] != value) {
      continue;
    }
    if (!ops::isOneOf<ops::Quantize, ops::Dequantize, ops::Cast>(node->op)) {
      return ops::isOneOf<ops::Transpose, ops::Reshape>(node->op);
    }
    value = node->inputs[0];
  }
  return false;
}

}  // namespace

ChannelMeter::ChannelMeter(const ops::Shape& shape, size_t axis) {
  if (axis < shape.size() && canHoldChannels(shape[axis])) {
    axis_ = axis;
    signal_.resize(shape[axis].value());
    noise_.resize(shape[axis].value());
  }
}

ChannelMeter ChannelMeter::ofLayer(const ops::Shape& shape) { return {shape, shape.size() - 1}; }

ChannelMeter ChannelMeter::ofOutput(const ops::Graph& graph, ops::ValueId output) {
  const ops::Shape& shape = graph.typeOf(output).shape;
  if (shape.size() == 3) {
    // Detectors give [1, boxes, values] or [1, values, boxes], with more boxes than values.
    const bool isSecond = canHoldChannels(shape[1]) &&
                          (!canHoldChannels(shape[2]) || shape[1].value() < shape[2].value());
    return {shape, isSecond ? 1U : 2U};
  }
  // A map ends with a change of layout if the model has its channels first.
  return shape.size() > 3 && isReordered(graph, output) ? ChannelMeter(shape, 1) : ofLayer(shape);
}

void ChannelMeter::add(std::span<const float> reference, std::span<const float> candidate,
                       const ops::Extents& shape) {
  if (!axis_) {
    return;
  }
  const int64_t run = ops::stridesOf(shape)[*axis_];
  for (size_t index = 0; index < reference.size();) {
    for (size_t channel = 0; channel < signal_.size(); ++channel) {
      for (const size_t end = index + run; index < end; ++index) {
        const double expected = reference[index];
        const double error = candidate[index] - expected;
        if (std::isfinite(error)) {
          signal_[channel] += expected * expected;
          noise_[channel] += error * error;
        } else if (!isSame(reference[index], candidate[index])) {
          noise_[channel] = std::numeric_limits<double>::infinity();
        }
      }
    }
  }
}

std::vector<ChannelError> ChannelMeter::all() const {
  std::vector<ChannelError> errors;
  for (int64_t channel = 0; channel < count(); ++channel) {
    if (signal_[channel] > 0 || std::isinf(noise_[channel])) {
      errors.push_back({channel, sqnrDbOf(signal_[channel], noise_[channel])});
    }
  }
  return errors;
}

std::vector<ChannelError> ChannelMeter::worst() const {
  std::vector<ChannelError> errors = all();
  std::ranges::sort(
      errors, {}, [](const ChannelError& error) { return std::pair(error.sqnrDb, error.channel); });
  errors.resize(std::min(errors.size(), kWorstChannels));
  return errors;
}

}  // namespace quench::driver
