// Depthwise convolution.
//
// It is built around loads, since an input meets only one channel's weights. A tile is some pixels
// of one vector of channels, and for the common windows each stack that it needs is loaded once and
// used by every tap that covers it.
//
// An `Input` is the `Products` of one input type, with `stack<kRows>(rows, offset, count)`.
#pragma once

#include "kernels/microkernels/depthwise.h"
#include "kernels/vector/arithmetics.h"

namespace quench::kernels {
namespace {

/// What a kernel is compiled for.
struct Footprint {
  /// The window's width and stride, or zeros for any window.
  int width;
  int stride;
  int outputRows = 1;
  /// Whether there may be fewer channels than a vector has lanes.
  bool isPartial = false;

  /// Each row costs an instruction. Three suffice but for two outputs of a 3x3 window.
  constexpr int stackRows(int slots) const {
    return width == 0 || (width == 3 && outputRows == 2) ? slots : atMost(slots, 3);
  }
};

/// i8 or i16, multiplied as i16.
template <class V, class Element>
struct WordInput : WordProducts<V> {
  static constexpr int kBytes = sizeof(Element);
  static constexpr int kSlots = 2;
  static constexpr bool kIsCommon = kBytes == 1;

  template <int>
  static typename V::Ints stack(const std::byte* const* rows, int64_t offset, int64_t count) {
    return V::template stackWords<Element>(rows[0] + offset, rows[1] + offset, count);
  }
};

/// Adds one stack of input rows. `load(x)` gives it `x` pixels after the tile's first.
template <class Input, Footprint kFootprint, int kRows, int kPixels, class Load>
inline void addStack(const DepthwiseCall& call, const std::byte* weights, Load load,
                     typename Input::Vector (&sums)[kRows][kPixels][1]) {
  using V = typename Input::V;
  constexpr int kWidth = kFootprint.width;
  constexpr int kStride = kFootprint.stride;
  const auto weightsAt = [&](int64_t vector) {
    return Input::loadWeights(weights + vector * V::kBytes);
  };
  const auto add = [](auto& sum, auto input, auto weight) {
    sum = Input::add(sum, input, weight);
    pinHere(sum);
  };
  if constexpr (kWidth == 0) {
    for (int64_t tap = 0; tap < call.kernelWidth; ++tap) {
      const auto weight = weightsAt(tap);
      QUENCH_UNROLL
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        add(sums[0][pixel][0], load(pixel * call.stride + tap * call.dilation), weight);
      }
    }
  } else {
    // Two rows come only from square windows.
    constexpr int kStacks = kWidth / kFootprint.stackRows(Input::kSlots) + 1;
    // An input, the padding and a product need registers too.
    constexpr bool kKeepsWeights = kRows * (kPixels + kWidth) + 3 <= V::kRegisters;
    decltype(weightsAt(0)) kept[kRows][kWidth];
    forEachOfTile<kRows, kWidth>(
        [&](int row, int tap) { kept[row][tap] = weightsAt(row * kStacks * kWidth + tap); });
    QUENCH_UNROLL
    for (int x = 0; x < (kPixels - 1) * kStride + kWidth; ++x) {
      const auto input = load(x);
      if constexpr (!kKeepsWeights) {
        hideFromOptimizer(weights);
      }
      forEachOfTile<kRows, kWidth>([&](int row, int tap) {
        const int pixel = (x - tap) / kStride;
        if (x >= tap && (x - tap) % kStride == 0 && pixel < kPixels) {
          add(sums[row][pixel][0], input,
              kKeepsWeights ? kept[row][tap] : weightsAt(row * kStacks * kWidth + tap));
        }
      });
    }
  }
}

/// Computes one tile for each vector of channels from `first` on.
template <class Input, Footprint kFootprint, int kPixels>
[[gnu::flatten, gnu::noinline]] void depthwiseTiles(const DepthwiseCall& __restrict call,
                                                    int64_t pixel, int64_t first) {
  using V = typename Input::V;
  constexpr int kRows = kFootprint.outputRows;
  constexpr int kStackRows = kFootprint.stackRows(Input::kSlots);
  const int64_t firstColumn = pixel * call.stride - call.padBefore;
  const int64_t count = kFootprint.isPartial ? atMost(call.channels, V::kLanes) : V::kLanes;
  const auto padding = Input::broadcast(bytesOf(&call.padding));
  const uint64_t insideBits = bitsBelow(call.inputWidth - firstColumn) & ~bitsBelow(-firstColumn);
  const std::byte* vectorWeights = call.weights.data + first / V::kLanes * call.weights.pitch;
  for (int64_t next = first; next < call.channels; next += V::kLanes) {
    const int64_t channel = atMost(next, call.channels - count);
    typename Input::Vector sums[kRows][kPixels][1];
    forEachOfTile<kRows, kPixels>([&](int row, int column) {
      sums[row][column][0] = Input::load(call.terms.bias + channel * kLaneBytes);
    });
    const std::byte* weights = vectorWeights;
    for (int64_t stack = 0; stack < call.stacks; ++stack) {
      const std::byte* rows[kStackRows];
      QUENCH_UNROLL
      for (int row = 0; row < kStackRows; ++row) {
        rows[row] = call.rows[stack * kStackRows + row];
      }
      int64_t offset = call.inputOffset + firstColumn * call.inputPitch + channel * Input::kBytes;
      uint32_t inside = insideBits;
      const auto load = [&](int64_t x) {
        int64_t at = offset + x * call.inputPitch;
        bool isInside = static_cast<uint64_t>(firstColumn + x) < uint64_t(call.inputWidth);
        if constexpr (kFootprint.width > 0) {
          pinHere(inside);  // Or every bit is tested at the start, and kept on the stack.
          pinHere(offset);  // These are loaded in order.
          at = offset;
          offset += call.inputPitch;
          isInside = (inside & 1U << x) != 0;
        }
        if (isInside) [[likely]] {
          return Input::template stack<kStackRows>(rows, at, count);
        }
        auto outside = padding;
#ifdef __aarch64__
        pinHere(outside);  // Or it is copied before every load, in case that is skipped.
#endif
        return outside;
      };
      addStack<Input, kFootprint>(call, weights, load, sums);
      weights += call.kernelWidth * V::kBytes;
    }
    int64_t pixels = call.pixels - pixel;
    std::byte* result = call.result.data + pixel * call.result.pitch;
    QUENCH_UNROLL
    for (int row = 0; row < kRows; ++row, result += call.resultRowStep) {
      hideFromOptimizer(pixels);
      Input::store(sums[row], call.terms, call.finish, {result, call.result.pitch}, channel, pixels,
                   count);
    }
    vectorWeights += call.weights.pitch;
  }
}

template <class Input, Footprint kFootprint>
void depthwiseChannels(const DepthwiseCall& call, int64_t first) {
  // Enough sums to hide the multipliers' latency, and for two rows as many as leave some registers.
  constexpr int kFull = kFootprint.outputRows == 2 && Input::V::kRegisters < 32 ? 6 : 8;
  constexpr int kShort = Input::kIsCommon && !kFootprint.isPartial ? 4 : kFull;
  int64_t pixel = 0;
  for (; call.pixels - pixel > kShort; pixel += kFull) {
    depthwiseTiles<Input, kFootprint, kFull>(call, pixel, first);
  }
  if (pixel < call.pixels) {
    depthwiseTiles<Input, kFootprint, kShort>(call, pixel, first);
  }
}

template <class Input, Footprint kFootprint>
void depthwiseRows(const DepthwiseCall& call) {
  depthwiseChannels<Input, kFootprint>(call, 0);
}

template <class Input, Footprint kFootprint>
DepthwiseChoice choiceOf(const DepthwiseShape& shape) {
  using V = typename Input::V;
  DepthwiseChoice choice{V::kBytes / V::kLanes / Input::kSlots, Input::kSlots, V::kLanes};
  choice.forRows[0] = {depthwiseRows<Input, kFootprint>, kFootprint.stackRows(Input::kSlots)};
  // The stacks of an odd window have a slot to spare, so a second row needs no more of them.
  if constexpr (Input::kSlots > 1 && kFootprint.stride == 1 && !kFootprint.isPartial) {
    constexpr Footprint kTwoRows{kFootprint.width, 1, 2};
    if (shape.kernelHeight == shape.kernelWidth) {
      choice.forRows[1] = {depthwiseRows<Input, kTwoRows>, kTwoRows.stackRows(Input::kSlots)};
    }
  }
  return choice;
}

template <class Input>
DepthwiseChoice chooseDepthwise(const DepthwiseShape& shape) {
  using V = typename Input::V;
  const bool isWhole = shape.channels >= V::kLanes;
  const auto is = [&](int64_t width, int64_t stride) {
    return shape.dilation == 1 && shape.kernelWidth == width && shape.stride == stride;
  };
  if constexpr (V::kIsTuned) {
    if (isWhole && is(3, 1)) {
      return choiceOf<Input, Footprint{3, 1}>(shape);
    }
    if (isWhole && is(3, 2)) {
      return choiceOf<Input, Footprint{3, 2}>(shape);
    }
  }
  if constexpr (V::kIsTuned && Input::kIsCommon) {
    if (is(3, 1)) {
      return choiceOf<Input, Footprint{3, 1, 1, true}>(shape);
    }
    if (isWhole && is(5, 1)) {
      return choiceOf<Input, Footprint{5, 1}>(shape);
    }
    if (isWhole && is(5, 2)) {
      return choiceOf<Input, Footprint{5, 2}>(shape);
    }
  }
  return choiceOf<Input, Footprint{0, 0, 1, true}>(shape);
}

}  // namespace
}  // namespace quench::kernels
