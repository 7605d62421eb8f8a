// Strided copies and transposes of matrices. They are built around stores: each path is a way to
// write many elements with one.
#pragma once

#include <utility>

#include "kernels/microkernels/movement.h"
#include "kernels/vector/loops.h"

namespace quench::kernels {
namespace {

/// Copies `rows` runs of `length` bytes, each from `locate(row)`.
template <class V, class Locate>
inline void copyRuns(Destination result, int64_t rows, int64_t length, Locate locate) {
  withChunkSize<V::kBytes>(length, [&]<int kSize> {
    const auto forEachRun = [&](auto cover) {
      for (int64_t row = 0; row < rows; ++row) {
        const std::byte* from = locate(row);
        std::byte* to = result.data + row * result.pitch;
        cover([&](int64_t at) { write(to + at, read<Pack<uint8_t, kSize>>(from + at)); });
      }
    };
    if (length == kSize) {
      forEachRun([](auto move) { move(0); });
    } else if (kSize < V::kBytes) {
      forEachRun([&](auto move) {
        move(0);
        move(length - kSize);
      });
    } else {
      forEachRun([&](auto move) { forEachChunk<kSize>(length, move); });
    }
  });
}

/// Within each group of `kSide` lanes, alternates the elements of one half of `a` and `b`.
template <int kHalf, int kSide, class Row, int... kLane>
inline Row zip(Row a, Row b, std::integer_sequence<int, kLane...>) {
  constexpr int kCount = sizeof...(kLane);
  return __builtin_shufflevector(
      a, b, (kLane - kLane % kSide + (kHalf * kSide + kLane % kSide) / 2 + kLane % 2 * kCount)...);
}

/// One vector from pieces of `kSide` elements that lie `step` apart.
template <class T, int kSide, int... kLane>
inline auto readPieces(const std::byte* from, int64_t step, std::integer_sequence<int, kLane...>) {
  constexpr int kCount = sizeof...(kLane);
  if constexpr (kCount == kSide) {
    return read<Pack<T, kSide>>(from);
  } else {
    constexpr std::make_integer_sequence<int, kCount / 2> kHalf;
    return __builtin_shufflevector(
        readPieces<T, kSide>(from, step, kHalf),
        readPieces<T, kSide>(from + kCount / 2 / kSide * step, step, kHalf), kLane...);
  }
}

/// Zipping rows `i` and `i + n/2` together, log2(n) times over, transposes an n by n block. A wide
/// vector holds several blocks side by side, so loads do what would be the slow shuffles across its
/// 128-bit parts. The result has `kSide` rows of `kWidth`.
template <class T, int kSide, int kWidth>
inline void transposeBlock(Source input, Destination result) {
  using Row = Pack<T, kWidth>;
  constexpr std::make_integer_sequence<int, kWidth> kLanes;
  Row rows[kSide];
  QUENCH_UNROLL
  for (int row = 0; row < kSide; ++row) {
    rows[row] = readPieces<T, kSide>(input.data + row * input.pitch, kSide * input.pitch, kLanes);
  }
  QUENCH_UNROLL
  for (int round = 1; round < kSide; round *= 2) {
    Row zipped[kSide];
    QUENCH_UNROLL
    for (int row = 0; row < kSide / 2; ++row) {
      zipped[2 * row] = zip<0, kSide>(rows[row], rows[row + kSide / 2], kLanes);
      zipped[2 * row + 1] = zip<1, kSide>(rows[row], rows[row + kSide / 2], kLanes);
    }
    __builtin_memcpy(rows, zipped, sizeof(rows));
  }
  QUENCH_UNROLL
  for (int row = 0; row < kSide; ++row) {
    write(result.data + row * result.pitch, rows[row]);
  }
}

/// A strip of the result's columns at a time, so that the input's cache lines last until they are
/// used up. No hardware prefetcher follows the stores from row to row, so the code does.
template <class T, int kSide, int kWidth = kSide>
[[gnu::flatten, gnu::noinline]] void transposeBlocks(const CopyCall& __restrict call) {
  constexpr int64_t kStripColumns = 256;
  for (int64_t strip = 0; strip < call.columns; strip += kStripColumns) {
    const int64_t end = atMost(strip + kStripColumns, call.columns);
    for (int64_t top = 0; top < call.rows; top += kSide) {
      const int64_t row = atMost(top, call.rows - kSide);
      for (int64_t first = strip; first < end; first += kWidth) {
        const int64_t column = atMost(first, call.columns - kWidth);
        std::byte* result = call.result.data + row * call.result.pitch + column * sizeof(T);
        QUENCH_UNROLL
        for (int next = kSide; next < 2 * kSide && kWidth > kSide; ++next) {
          __builtin_prefetch(result + next * call.result.pitch, 1);
        }
        transposeBlock<T, kSide, kWidth>(
            {call.input.data + column * call.inputStep + row * sizeof(T), call.inputStep},
            {result, call.result.pitch});
      }
    }
  }
}

/// Planes to dense pixels. With a constant count, compilers turn this loop into shuffles.
template <class T, int kPlanes>
[[gnu::noinline]] void interleave(const std::byte* __restrict from, int64_t planeBytes,
                                  std::byte* __restrict to, int64_t pixels) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    QUENCH_UNROLL
    for (int plane = 0; plane < kPlanes; ++plane) {
      write(to + (pixel * kPlanes + plane) * sizeof(T),
            read<T>(from + plane * planeBytes + pixel * sizeof(T)));
    }
  }
}

/// Takes every `kStep`-th element along each row, which compilers also turn into shuffles.
template <class T, int kStep>
[[gnu::noinline]] void gatherEvery(const CopyCall& __restrict call) {
  for (int64_t row = 0; row < call.rows; ++row) {
    const std::byte* __restrict from = call.input.data + row * call.input.pitch;
    std::byte* __restrict to = call.result.data + row * call.result.pitch;
    for (int64_t column = 0; column < call.columns; ++column) {
      write(to + column * sizeof(T), read<T>(from + column * kStep * sizeof(T)));
    }
  }
}

/// Gives whether one of the paths above fits.
template <class V, class T>
bool shuffleElements(const CopyCall& call) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int kWidest = 16 / kSize;
  const bool transposes = call.input.pitch == kSize;
  const bool isDense = call.result.pitch == call.columns * kSize;
  const int64_t side = atMost(call.rows, call.columns);
  if (transposes && isDense && call.columns >= 2 && call.columns <= 4) {
    constexpr decltype(&interleave<T, 2>) kByPlanes[] = {interleave<T, 2>, interleave<T, 3>,
                                                         interleave<T, 4>};
    kByPlanes[call.columns - 2](call.input.data, call.inputStep, call.result.data, call.rows);
  } else if (transposes && side >= kWidest && call.columns >= V::kBytes / kSize) {
    transposeBlocks<T, kWidest, V::kBytes / kSize>(call);
  } else if (transposes && side >= kWidest) {
    transposeBlocks<T, kWidest>(call);
  } else if (transposes && kSize < 4 && side >= kWidest / 2) {
    transposeBlocks<T, kWidest / 2>(call);
  } else if (call.inputStep == 0) {
    gatherEvery<T, 0>(call);
  } else if (call.inputStep == 2 * kSize) {
    gatherEvery<T, 2>(call);
  } else if (call.inputStep == 3 * kSize) {
    gatherEvery<T, 3>(call);
  } else if (call.inputStep == 4 * kSize) {
    gatherEvery<T, 4>(call);
  } else {
    return false;
  }
  return true;
}

template <class V>
void copy(const CopyCall& __restrict call) {
  if (call.inputStep == call.elementBytes || call.columns == 1) {
    copyRuns<V>(call.result, call.rows, call.columns * call.elementBytes,
                [&](int64_t row) { return call.input.data + row * call.input.pitch; });
    return;
  }
  if ((call.elementBytes == 1 && shuffleElements<V, uint8_t>(call)) ||
      (call.elementBytes == 2 && shuffleElements<V, uint16_t>(call)) ||
      (call.elementBytes == 4 && shuffleElements<V, uint32_t>(call))) {
    return;
  }
  withChunkSize<sizeof(int64_t)>(call.elementBytes, [&]<int kSize> {
    for (int64_t row = 0; row < call.rows; ++row) {
      for (int64_t column = 0; column < call.columns; ++column) {
        __builtin_memcpy(call.result.data + row * call.result.pitch + column * kSize,
                         call.input.data + row * call.input.pitch + column * call.inputStep, kSize);
      }
    }
  });
}

template <class V>
[[gnu::flatten]] void pick(const BlendCall& __restrict call) {
  copyRuns<V>(call.result, call.pixels, call.channels, [&](int64_t pixel) {
    return call.input.data + pixel * call.input.pitch + call.taps[pixel * call.tapStep].offset;
  });
}

}  // namespace
}  // namespace quench::kernels
