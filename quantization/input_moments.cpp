// Sums run in one order and without fused operations, so the results are the same on every CPU.
#include "quantization/input_moments.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/groups.h"
#include "ops/type_rules.h"

namespace quench::quantization {
namespace {

// A block holds every tap of as many channels as fit, since neighbouring pixels correlate most.
constexpr int64_t kMaxBlockSize = 256;
// For one op, over all samples: many times the size of a block, and independent of the data's size.
constexpr int64_t kWindowBudget = 4096;
// Windows are summed this many at a time, so that the covariance passes through the cache less.
constexpr int64_t kBatch = 8;

/// Spreads successive draws evenly over [0, count), without lining up with an image's rows.
int64_t goldenRatioDraw(int64_t draw, int64_t count) {
  constexpr double kInverseGoldenRatio = 0.6180339887498949;
  const double fraction = std::fmod(static_cast<double>(draw) * kInverseGoldenRatio, 1.0);
  return static_cast<int64_t>(fraction * static_cast<double>(count));
}

/// Copies the window of one output pixel as [tap][channel]. `window` starts as zeros.
void copyWindow(const ops::WindowGeometry& axes, int64_t pixel, std::span<const float> input,
                int64_t channels, std::span<float> window) {
  for (int64_t tap = 0; tap < std::ssize(window) / channels; ++tap) {
    int64_t restOfPixel = pixel;
    int64_t restOfTap = tap;
    int64_t source = 0;
    int64_t stride = 1;
    bool inside = true;
    for (size_t index = axes.size(); index-- > 0;) {
      const ops::WindowAxis& axis = axes[index];
      const int64_t at = axis.source(restOfPixel % axis.output, restOfTap % axis.size);
      inside = inside && at >= 0 && at < axis.input;
      source += at * stride;
      stride *= axis.input;
      restOfPixel /= axis.output;
      restOfTap /= axis.size;
    }
    if (inside) {
      std::copy_n(&input[(restOfPixel * stride + source) * channels], channels,
                  &window[tap * channels]);
    }
  }
}

}  // namespace

InputMoments::InputMoments(const ops::Op& op, const ops::Extents& weights, size_t sampleCount)
    : op_(op),
      weights_(weights),
      groups_(ops::groupsOf(op)),
      windowsPerSample_(ceilDiv(kWindowBudget, static_cast<int64_t>(sampleCount))) {
  const int64_t taps = ops::elementCount(ops::spatialAxes(weights));
  const int64_t depth = taps * weights.back();
  const int64_t blockSize = taps > kMaxBlockSize ? kMaxBlockSize : kMaxBlockSize / taps * taps;
  for (int64_t group = 0; group < groups_; ++group) {
    for (int64_t first = 0; first < depth; first += blockSize) {
      const int64_t size = std::min(blockSize, depth - first);
      MomentBlock block{group, {}, std::vector<double>(size), std::vector<float>(size * size)};
      for (int64_t byChannel = first; byChannel < first + size; ++byChannel) {
        block.positions.push_back(byChannel % taps * weights.back() + byChannel / taps);
      }
      blocks_.push_back(std::move(block));
    }
  }
}

void InputMoments::add(const ops::TensorView& input) {
  const int64_t channels = input.shape.back();
  int64_t pixels = input.size() / channels;
  ops::WindowGeometry axes;
  if (const auto* conv = std::get_if<ops::Conv>(&op_)) {
    const std::array<ops::TensorType, 3> types{
        input.type(), {input.element, ops::shapeOf(weights_)}, {input.element, {weights_[0]}}};
    const ops::Extents output = ops::extentsOf(ops::inferTypes(op_, types)->front().shape);
    axes = ops::resolveWindow(conv->window, ops::spatialAxes(weights_), input.shape, output);
    pixels = ops::elementCount(output) / output.back();
  }
  const int64_t windowSize = ops::elementCount(ops::spatialAxes(weights_)) * channels;
  const int64_t count = std::min(pixels, windowsPerSample_);
  for (int64_t first = 0; first < count; first += kBatch) {
    // Windows of zeros fill the last batch, and add nothing.
    std::vector<float> windows(kBatch * windowSize);
    for (int64_t index = first; index < std::min(first + kBatch, count); ++index) {
      const int64_t pixel =
          count == pixels ? index : goldenRatioDraw(windowCount() + index, pixels);
      copyWindow(axes, pixel, input.as<float>(), channels,
                 std::span(windows).subspan((index - first) * windowSize, windowSize));
    }
    accumulate(windows, channels);
  }
  windowCount_[0] += count;
}

void InputMoments::merge(const InputMoments& other) {
  const auto addTo = [](auto& ours, const auto& theirs) {
    std::ranges::transform(ours, theirs, ours.begin(), std::plus());
  };
  addTo(windowCount_, other.windowCount_);
  for (size_t index = 0; index < blocks_.size(); ++index) {
    addTo(blocks_[index].sums, other.blocks_[index].sums);
    addTo(blocks_[index].products, other.blocks_[index].products);
  }
}

void InputMoments::accumulate(std::span<const float> windows, int64_t channels) {
  const int64_t groupChannels = weights_.back();
  const int64_t windowSize = std::ssize(windows) / kBatch;
  std::vector<float> values(kBatch * kMaxBlockSize);
  for (MomentBlock& block : blocks_) {
    const int64_t size = std::ssize(block.positions);
    for (int64_t index = 0; index < size; ++index) {
      const int64_t position = block.positions[index];
      const int64_t source = position / groupChannels * channels + block.group * groupChannels +
                             position % groupChannels;
      for (int64_t window = 0; window < kBatch; ++window) {
        block.sums[index] += values[window * size + index] = windows[window * windowSize + source];
      }
    }
    for (int64_t row = 0; row < size; ++row) {
      std::array<float, kBatch> factors{};
      for (int64_t window = 0; window < kBatch; ++window) {
        factors[window] = values[window * size + row];
      }
      float* products = &block.products[row * size];
      for (int64_t column = 0; column <= row; ++column) {
        float sum = 0;
        for (int64_t window = 0; window < kBatch; ++window) {
          sum += factors[window] * values[window * size + column];
        }
        products[column] += sum;
      }
    }
  }
}

}  // namespace quench::quantization
