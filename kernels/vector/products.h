// The matrix product behind convolutions, `linear` and `matmul`.
//
// It is built around the multipliers. A tile of pixels by output channels stays in registers for
// the whole depth, and each step loads one vector for each column and one lane for each row, so
// loads are fewer than multiplications. Each sum is one chain in ascending order, which is the
// fixed order of docs/arithmetic.md.
#pragma once

#include "kernels/microkernels/products.h"
#include "kernels/vector/sums.h"

namespace quench::kernels {
namespace {

/// Two multipliers with a latency of four cycles need this many independent sums, so a smaller tile
/// is no faster.
constexpr int kSumsInFlight = 8;
/// Half of the smallest second-level cache that we tune for. A panel of weights is read once for
/// each tile, so one that is larger than this is narrowed.
constexpr int64_t kPanelBytes = int64_t{256} << 10;

/// Gives the next pixel's window.
inline const std::byte* advance(PixelWalk& walk) {
  const std::byte* address = walk.address;
  walk.address += walk.step;
  if (--walk.left == 0) {
    walk.left = walk.width;
    walk.address += walk.rowSkip;
  }
  return address;
}

template <class Sums, int kRows, int kVectors>
inline void accumulateTile(const ProductCall& call, const std::byte* panel,
                           const std::byte* const (&windows)[kRows],
                           typename Sums::Vector (&sums)[kRows][kVectors]) {
  using V = typename Sums::V;
  constexpr int kBlockVectors = kOutputBlock / V::kLanes;
  const int64_t blockBytes = call.blockBytes;
  const int64_t runBytes = call.depth * Sums::kSteps * kLaneBytes;
  for (const Tap* tap = call.taps; tap != call.taps + call.tapCount; ++tap) {
    const std::byte* packed = panel + tap->weights;
    int64_t at = tap->input;
    const int64_t end = at + runBytes;
    do {
      hideFromOptimizer(at);  // Or each tap starts by adding it to every row's address.
      QUENCH_UNROLL
      for (int step = 0; step < Sums::kSteps; ++step, at += kLaneBytes) {
        if constexpr (Sums::kSteps > 1) {
          hideFromOptimizer(packed);  // Loading again is free, but keeping them takes registers.
        }
        typename Sums::Vector weights[kVectors];
        QUENCH_UNROLL
        for (int vector = 0; vector < kVectors; ++vector) {
          weights[vector] = Sums::loadPacked(
              packed + vector / kBlockVectors * blockBytes + vector % kBlockVectors * V::kBytes,
              step);
        }
        QUENCH_UNROLL
        for (int row = 0; row < kRows; ++row) {
          const auto input = Sums::broadcast(windows[row] + at);
          QUENCH_UNROLL
          for (int vector = 0; vector < kVectors; ++vector) {
            sums[row][vector] = Sums::add(sums[row][vector], input, weights[vector]);
          }
        }
      }
      packed += kOutputBlock * kLaneBytes;
    } while (at != end);
  }
}

/// Computes `rows` pixels from `pixel` on. Any other rows of the tile repeat the first.
template <class Sums, int kRows, int kVectors>
inline void multiplyTile(const ProductCall& call, PixelWalk& walk, int64_t pixel, int64_t rows,
                         int64_t channel) {
  using V = typename Sums::V;
  const std::byte* windows[kRows];
  if (rows == kRows && walk.left > kRows) {
    QUENCH_UNROLL
    for (int row = 0; row < kRows; ++row, walk.address += walk.step) {
      windows[row] = walk.address;
    }
    walk.left -= kRows;
  } else {
    QUENCH_UNROLL
    for (int row = 0; row < kRows; ++row) {
      windows[row] = row == 0 || row < rows ? advance(walk) : windows[0];
    }
  }
  typename Sums::Vector sums[kRows][kVectors];
  QUENCH_UNROLL
  for (int vector = 0; vector < kVectors; ++vector) {
    const auto bias = Sums::load(call.terms.bias + channel * kLaneBytes + vector * V::kBytes);
    QUENCH_UNROLL
    for (int row = 0; row < kRows; ++row) {
      sums[row][vector] = bias;
    }
  }
  accumulateTile<Sums>(call, call.weights + channel / kOutputBlock * call.blockBytes, windows,
                       sums);
  if constexpr (Sums::kIsInteger) {
    if (call.pixelBias) {
      QUENCH_UNROLL
      for (int index = 0; index < kRows * kVectors; ++index) {
        auto& sum = sums[index / kVectors][index % kVectors];
        sum = sum + V::splat(call.pixelBias[pixel + atMost(index / kVectors, rows - 1)]);
      }
    }
  }
  Sums::store(sums, call.terms.scale, call.finish,
              {call.result.data + pixel * call.result.pitch, call.result.pitch}, channel, rows,
              atMost(call.channels - channel, kVectors * V::kLanes));
}

/// Computes `kVectors` of output channels for all the pixels.
template <class Sums, int kVectors>
[[gnu::flatten, gnu::noinline]] void multiplyPanel(const ProductCall& __restrict call,
                                                   int64_t channel) {
  constexpr int kRows = Sums::V::kTileRows[kVectors - 1];
  constexpr int kLastRows = atMost((kSumsInFlight + kVectors - 1) / kVectors, kRows);
  PixelWalk walk = call.input;
  int64_t pixel = 0;
  for (; pixel + kRows <= call.pixels; pixel += kRows) {
    multiplyTile<Sums, kRows, kVectors>(call, walk, pixel, kRows, channel);
  }
  for (; pixel < call.pixels; pixel += kLastRows) {
    multiplyTile<Sums, kLastRows, kVectors>(call, walk, pixel,
                                            atMost(call.pixels - pixel, kLastRows), channel);
  }
}

template <class Sums, int kVectors>
inline void multiplyPanelOf(int64_t vectors, const ProductCall& call, int64_t channel) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) {
      multiplyPanelOf<Sums, kVectors - 1>(vectors, call, channel);
      return;
    }
  }
  multiplyPanel<Sums, kVectors>(call, channel);
}

template <class Sums>
void multiply(const ProductCall& call) {
  using V = typename Sums::V;
  constexpr int kWidest = sizeof(V::kTileRows) / sizeof(V::kTileRows[0]);
  constexpr int64_t kBlocks = kWidest * V::kLanes / kOutputBlock;
  const bool narrows = kBlocks > 1 && kBlocks * call.blockBytes > kPanelBytes;
  const int64_t width = (narrows ? kBlocks / 2 : kBlocks) * kOutputBlock;
  for (int64_t channel = 0; channel < call.channels; channel += width) {
    const int64_t columns = atMost(call.channels - channel, width);
    multiplyPanelOf<Sums, kWidest>((columns + V::kLanes - 1) / V::kLanes, call, channel);
  }
}

template <class V>
[[gnu::flatten]] void stage(const StagingCall& __restrict call) {
  constexpr int kStagedBytes = kLaneBytes / V::kDotDepth;
  withChunkSize<V::kBytes / kStagedBytes>(call.columns, [&]<int kSize> {
    for (int64_t row = 0; row < call.rows; ++row) {
      const std::byte* from = call.inputs[0] + row * call.pitch;
      std::byte* to = call.result + row * call.columns * kStagedBytes;
      forEachChunk<kSize>(call.columns, [&](int64_t column) {
        const auto bytes = read<Pack<int8_t, kSize>>(from + column);
        if constexpr (kStagedBytes == 1) {
          write(to + column, bytes ^ static_cast<int8_t>(INT8_MIN));
        } else {
          write(to + column * kStagedBytes, __builtin_convertvector(bytes, Pack<int16_t, kSize>) -
                                                static_cast<int16_t>(call.zeroPoint));
        }
      });
    }
  });
}

}  // namespace
}  // namespace quench::kernels
