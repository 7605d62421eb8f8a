// Depthwise convolution, one output row at a time.
//
// It is built around loads, since an input meets only one channel's weights. A tile is some pixels
// of one vector of channels, and for the common windows each input that it needs is loaded once and
// used by every tap that covers it. For i8 a lane holds the same channel of several input rows, so
// one dot product does a whole column of a 3x3 window.
#pragma once

#include "kernels/microkernels/depthwise.h"
#include "kernels/vector/sums.h"

namespace quench::kernels {
namespace {

/// The pixels of a full tile: enough sums to hide the multipliers' latency, and with five weights
/// and an input still within 16 registers.
constexpr int kDepthwisePixels = 8;

/// A window's width and stride where they are constants, and zero where they are not.
struct Footprint {
  int width;
  int stride;
};

/// Adds one input row. `load(x)` gives the input `x` pixels after the tile's first.
template <class Sums, Footprint kFootprint, int kPixels, class Load>
inline void addRow(const DepthwiseCall& call, const std::byte* weightRow, Load load,
                   typename Sums::Vector (&sums)[kPixels][1]) {
  constexpr int kWidth = kFootprint.width;
  constexpr int kStride = kFootprint.stride;
  if constexpr (kWidth == 0) {
    for (int64_t tap = 0; tap < call.kernelWidth; ++tap) {
      const auto weights = Sums::load(weightRow + tap * call.weights.pitch);
      QUENCH_UNROLL
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        sums[pixel][0] =
            Sums::add(sums[pixel][0], load(pixel * call.stride + tap * call.dilation), weights);
      }
    }
  } else {
    typename Sums::Vector weights[kWidth];
    QUENCH_UNROLL
    for (int tap = 0; tap < kWidth; ++tap) {
      weights[tap] = Sums::load(weightRow + tap * call.weights.pitch);
    }
    QUENCH_UNROLL
    for (int x = 0; x < (kPixels - 1) * kStride + kWidth; ++x) {
      const auto input = load(x);
      QUENCH_UNROLL
      for (int tap = 0; tap < kWidth; ++tap) {
        const int pixel = (x - tap) / kStride;
        if (x >= tap && (x - tap) % kStride == 0 && pixel < kPixels) {
          sums[pixel][0] = Sums::add(sums[pixel][0], input, weights[tap]);
        }
      }
    }
  }
}

/// Computes a tile for each vector from `channel` to `end`. Only a guarded one may reach into the
/// padding, past the last pixel or past the last channel.
template <class Sums, Footprint kFootprint, int kPixels, bool kGuarded>
[[gnu::flatten, gnu::noinline]] void depthwiseTiles(const DepthwiseCall& __restrict call,
                                                    int64_t pixel, int64_t channel, int64_t end) {
  using V = typename Sums::V;
  const int64_t firstColumn = pixel * call.stride - call.padBefore;
  const int64_t pixels = kGuarded ? call.pixels - pixel : kPixels;
  const Destination result{call.result.data + pixel * call.result.pitch, call.result.pitch};
  const auto padding = Sums::broadcast(bytesOf(&call.padding));
  for (; channel < end; channel += V::kLanes) {
    const int64_t count = kGuarded ? atMost(end - channel, V::kLanes) : V::kLanes;
    typename Sums::Vector sums[kPixels][1];
    QUENCH_UNROLL
    for (auto& sum : sums) {
      sum[0] = Sums::load(call.terms.bias + channel * kLaneBytes);
    }
    const int64_t offset = call.inputOffset + firstColumn * call.inputPitch + channel * kLaneBytes;
    const std::byte* weights = call.weights.data + channel * kLaneBytes;
    for (int64_t row = 0; row < call.rowCount; ++row) {
      const auto load = [&](int64_t x) {
        const bool inside = !kGuarded || static_cast<uint64_t>(firstColumn + x) <
                                             static_cast<uint64_t>(call.inputWidth);
        return inside ? Sums::load(call.rows[row] + (offset + x * call.inputPitch), count)
                      : padding;
      };
      addRow<Sums, kFootprint>(call, weights, load, sums);
      weights += call.kernelWidth * call.weights.pitch;
    }
    Sums::store(sums, call.terms.scale, call.finish, result, channel, pixels, count);
  }
}

template <class Sums, Footprint kFootprint>
void depthwiseRow(const DepthwiseCall& call) {
  constexpr int kFull = kDepthwisePixels;
  const int64_t wholeChannels = call.channels - call.channels % Sums::V::kLanes;
  const int64_t reach = (kFull - 1) * call.stride + (call.kernelWidth - 1) * call.dilation + 1;
  for (int64_t pixel = 0; pixel < call.pixels;) {
    const int64_t left = call.pixels - pixel;
    if (left > kFull / 2 + 1) {
      const int64_t column = pixel * call.stride - call.padBefore;
      const bool inside = left >= kFull && column >= 0 && column + reach <= call.inputWidth;
      const int64_t unguarded = inside ? wholeChannels : 0;
      if (unguarded > 0) {
        depthwiseTiles<Sums, kFootprint, kFull, false>(call, pixel, 0, unguarded);
      }
      if (unguarded < call.channels) {
        depthwiseTiles<Sums, kFootprint, kFull, true>(call, pixel, unguarded, call.channels);
      }
      pixel += kFull;
    } else if (left > 2) {
      depthwiseTiles<Sums, kFootprint, kFull / 2, true>(call, pixel, 0, call.channels);
      pixel += kFull / 2;
    } else {
      depthwiseTiles<Sums, kFootprint, 1, true>(call, pixel++, 0, call.channels);
    }
  }
}

template <class Sums>
void depthwise(const DepthwiseCall& call) {
  const auto is = [&](int64_t width, int64_t stride) {
    return call.dilation == 1 && call.kernelWidth == width && call.stride == stride;
  };
  if (is(3, 1)) {
    depthwiseRow<Sums, Footprint{3, 1}>(call);
  } else if (is(3, 2)) {
    depthwiseRow<Sums, Footprint{3, 2}>(call);
  } else if (is(5, 1)) {
    depthwiseRow<Sums, Footprint{5, 1}>(call);
  } else {
    depthwiseRow<Sums, Footprint{0, 0}>(call);
  }
}

template <class V>
[[gnu::flatten]] void stageStacked(const StagingCall& __restrict call) {
  for (int64_t row = 0; row < call.rows; ++row) {
    std::byte* to = call.result + row * call.columns * kLaneBytes;
    forEachStep<V::kStackedColumns>(call.columns, [&](int64_t column, int64_t count) {
      V::stack(to + column * kLaneBytes, call.inputs, row * call.pitch + column, count,
               call.zeroPoint);
    });
  }
}

}  // namespace
}  // namespace quench::kernels
