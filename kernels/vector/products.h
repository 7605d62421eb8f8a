// The matrix product behind convolutions, `linear` and `matmul`, over a `Products` of
// arithmetics.h.
//
// It is built around the multipliers. A tile of pixels by output channels stays in registers for
// the whole depth. Each sum is one chain in ascending order, which is the fixed order of
// docs/arithmetic.md.
#pragma once

#include <type_traits>

#include "kernels/vector/arithmetics.h"
#include "kernels/vector/fetcher.h"

namespace quench::kernels {
namespace {

/// Two multipliers with a latency of four cycles need this many independent sums, so a smaller tile
/// is no faster.
constexpr int kSumsInFlight = 8;

template <class V>
constexpr int kWidestTile = sizeof(V::kTileRows) / sizeof(V::kTileRows[0]);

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

/// Finds the windows of `rows` pixels. Any other rows of the tile repeat the first.
template <int kRows>
inline void advance(PixelWalk& walk, int64_t rows, const std::byte* (&windows)[kRows]) {
  if (rows == kRows && walk.left > kRows) [[likely]] {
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
}

/// Short steps go two to a turn of the loop, which halves what the loop itself costs.
template <class Products>
constexpr int kStepsPerTurn = Products::kLanes == 1 ? 2 : 1;

template <class Products>
inline Fetcher fetcherFor(const ProductCall& call, int64_t tileRows) {
  constexpr int64_t kTurnBytes = kStepsPerTurn<Products> * Products::kLanes * kLaneBytes;
  return {call.upcoming, call.pixels / tileRows, call.tapCount * (call.runBytes / kTurnBytes)};
}

template <class Products, bool kFetches, int kRows, int kVectors>
inline void accumulateTile(const ProductCall& call, const std::byte* panel,
                           const std::byte* const (&windows)[kRows], Fetcher& fetcher,
                           typename Products::Vector (&sums)[kRows][kVectors]) {
  using V = typename Products::V;
  constexpr int kBlockVectors = kOutputBlock / V::kLanes;
  constexpr int kSteps = kStepsPerTurn<Products>;
  constexpr int64_t kInputBytes = Products::kLanes * kLaneBytes;
  const int64_t blockBytes = call.blockBytes;
  for (const Tap* tap = call.taps; tap != call.taps + call.tapCount; ++tap) {
    const std::byte* packed = panel + tap->weights;
    int64_t at = tap->input;
    const int64_t end = at + call.runBytes;
    const auto step = [&] {
      Products::step(
          sums, [&](int row, int lane) { return windows[row] + at + lane * kLaneBytes; },
          [&](int vector, int line) {
            return packed + vector / kBlockVectors * blockBytes + line * kLineBytes +
                   vector % kBlockVectors * V::kBytes;
          });
      at += kInputBytes;
      packed += Products::kLines * kLineBytes;
    };
    if (kSteps == 2 && (call.runBytes & kInputBytes) != 0) {
      step();
    }
    while (at != end) {
      hideFromOptimizer(at);  // Or each tap starts by adding it to every row's address.
      if constexpr (kFetches) {
        fetcher.fetch();
      }
      QUENCH_UNROLL
      for (int index = 0; index < kSteps; ++index) {
        step();
      }
    }
  }
}

/// Calls `visit(row, vector, address, count)` for the part of a matrix of 32-bit elements that a
/// tile covers. Rows that the tile lacks repeat its last.
template <class V, int kRows, int kVectors, class Visitor>
inline void forEachUnderTile(Destination matrix, int64_t rows, int64_t columns, Visitor visit) {
  std::byte* corner = matrix.data;
  hideFromOptimizer(corner);  // One running address, not one for each row kept on the stack.
  forEachOfTile<kRows, kVectors>([&](int row, int vector) {
    corner += vector == 0 && row > 0 && row < rows ? matrix.pitch : 0;
    visit(row, vector, corner + vector * V::kBytes,
          vector + 1 < kVectors ? V::kLanes : columns - vector * V::kLanes);
  });
}

/// Winograd's products need this of `Arithmetic::words`.
template <class Products>
constexpr bool kStoresBareSums = std::is_same_v<Products, WordProducts<typename Products::V>>;

/// Computes `rows` pixels from `pixel` on. A plain tile has all its columns, starts from the bias
/// and has no companions.
template <class Products, int kRows, int kVectors, bool kFetches, bool kIsPlain = false>
inline void multiplyTile(const ProductCall& call, PixelWalk& walk, Fetcher& fetcher, int64_t pixel,
                         int64_t rows, int64_t channel) {
  using V = typename Products::V;
  const int64_t columns =
      kIsPlain ? kVectors * V::kLanes : atMost(call.channels - channel, kVectors * V::kLanes);
  const Destination result{call.result.data + pixel * call.result.pitch, call.result.pitch};
  const auto under = [&](auto visit) {
    forEachUnderTile<V, kRows, kVectors>({result.data + channel * kLaneBytes, result.pitch}, rows,
                                         columns, visit);
  };
  const std::byte* windows[kRows];
  advance(walk, rows, windows);
  typename Products::Vector sums[kRows][kVectors];
  forEachOfTile<kRows, kVectors>([&](int row, int vector) {
    sums[row][vector] = Products::load(call.terms.bias + channel * kLaneBytes + vector * V::kBytes);
  });
  if constexpr (!Products::kIsInteger && !kIsPlain) {
    if (call.resumes) {
      under([&](int row, int vector, const std::byte* from, int64_t count) {
        sums[row][vector] = V::loadFloats(from, count);
      });
    }
  }
  for (const Source& companion : call.companions) {
    if (!kIsPlain && companion.data) {
      constexpr int kElementBytes = Products::kIsInteger ? 1 : kLaneBytes;
      fetchTile<kRows, kVectors * V::kLanes * kElementBytes>(
          {companion.data + pixel * companion.pitch + channel * kElementBytes, companion.pitch});
    }
  }
  const std::byte* panel = call.weights + channel / kOutputBlock * call.blockBytes;
  if constexpr (requires { Products::kHasOwnLoop; }) {
    Products::template accumulate<kFetches>(call, panel, windows, fetcher, sums);
  } else {
    accumulateTile<Products, kFetches>(call, panel, windows, fetcher, sums);
  }
  if constexpr (Products::kIsInteger) {
    if (call.pixelBias) {
      forEachOfTile<kRows, kVectors>([&](int row, int vector) {
        sums[row][vector] += V::splat(call.pixelBias[pixel + atMost(row, rows - 1)]);
      });
    }
    if (kStoresBareSums<Products> && !call.terms.scale) {
      under([&](int row, int vector, std::byte* to, int64_t) {
        if (row < rows) {
          write(to, sums[row][vector]);
        }
      });
      return;
    }
  }
  Products::store(sums, call.terms, call.finish, result, channel, rows, columns);
}

/// Computes `kVectors` of output channels for all the pixels.
template <class Products, int kVectors>
[[gnu::flatten, gnu::noinline]] void multiplyPanel(const ProductCall& __restrict call,
                                                   int64_t channel) {
  using V = typename Products::V;
  constexpr int kRows = Products::tileRows(kVectors);
  constexpr int kLastRows = atMost((kSumsInFlight + kVectors - 1) / kVectors, kRows);
  // The tallest tiles have no general registers left for it.
  constexpr bool kFetches = kVectors > 1;
  Fetcher fetcher = fetcherFor<Products>(call, kRows);
  PixelWalk walk = call.input;
  int64_t pixel = 0;
  // With so few registers tiles are small, and the tests around their loop count.
  if constexpr (!Products::kIsInteger && V::kIsTuned && V::kRegisters < 32 && kFetches) {
    const bool isPlain = call.channels - channel >= kVectors * V::kLanes && !call.resumes &&
                         !call.companions[0].data;
    for (; isPlain && pixel + kRows <= call.pixels; pixel += kRows) {
      multiplyTile<Products, kRows, kVectors, kFetches, true>(call, walk, fetcher, pixel, kRows,
                                                              channel);
      fetcher.endTile();
    }
  }
  if constexpr (kLastRows < kRows) {
    for (; pixel + kRows <= call.pixels; pixel += kRows) {
      multiplyTile<Products, kRows, kVectors, kFetches>(call, walk, fetcher, pixel, kRows, channel);
      if constexpr (kFetches) {
        fetcher.endTile();
      }
    }
  }
  constexpr bool kLastFetches = kFetches && kLastRows == kRows;
  for (; pixel < call.pixels; pixel += kLastRows) {
    multiplyTile<Products, kLastRows, kVectors, kLastFetches>(
        call, walk, fetcher, pixel, atMost(call.pixels - pixel, kLastRows), channel);
    if constexpr (kLastFetches) {
      fetcher.endTile();
    }
  }
}

template <class Products, int kVectors>
inline void multiplyPanelOf(int64_t vectors, const ProductCall& call, int64_t channel) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) {
      multiplyPanelOf<Products, kVectors - 1>(vectors, call, channel);
      return;
    }
  }
  multiplyPanel<Products, kVectors>(call, channel);
}

template <class Products>
void multiply(const ProductCall& call) {
  using V = typename Products::V;
  constexpr int64_t kWidest = kWidestTile<V> * V::kLanes;
  for (int64_t channel = 0; channel < call.channels;) {
    const int64_t width = panelWidth(call.channels - channel, kWidest);
    multiplyPanelOf<Products, kWidestTile<V>>((width + V::kLanes - 1) / V::kLanes, call, channel);
    channel += width;
  }
}

template <class V>
void describeTiles(ProductKernels& table) {
  table.lanes = V::kLanes;
  table.panelBlocks = kWidestTile<V> * V::kLanes / kOutputBlock;
  for (int index = 0; index < kWidestTile<V>; ++index) {
    table.tileRows[index] = V::kTileRows[index];
  }
}

}  // namespace
}  // namespace quench::kernels
