// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3), with the points 0, ±1 and ±2 that
// Lavin and Gray use. Lanes are channels. They are built around stores, of which the input's makes
// more than two for each pixel.
#pragma once

#include "kernels/microkernels/winograd.h"
#include "kernels/vector/finish.h"

namespace quench::kernels {
namespace {

template <class Floats>
inline void spread(const Floats (&d)[4], Floats (&t)[4]) {
  t[0] = d[0] - d[2];
  t[1] = d[1] + d[2];
  t[2] = d[2] - d[1];
  t[3] = d[1] - d[3];
}

template <class Floats>
inline void spread(const Floats (&d)[6], Floats (&t)[6]) {
  const Floats evenOfOne = multiplyAdd(d[2], Floats(-4.0F), d[4]);
  const Floats oddOfOne = multiplyAdd(d[1], Floats(-4.0F), d[3]);
  const Floats evenOfTwo = d[4] - d[2];
  const Floats oddOfTwo = d[3] - d[1];
  t[0] = multiplyAdd(d[0] - d[2], Floats(4.0F), evenOfTwo);
  t[1] = evenOfOne + oddOfOne;
  t[2] = evenOfOne - oddOfOne;
  t[3] = multiplyAdd(oddOfTwo, Floats(2.0F), evenOfTwo);
  t[4] = multiplyAdd(oddOfTwo, Floats(-2.0F), evenOfTwo);
  t[5] = multiplyAdd(oddOfTwo, Floats(-4.0F), d[5] - d[3]);
}

template <class Floats>
inline void collect(const Floats (&m)[4], Floats (&y)[2]) {
  y[0] = m[0] + m[1] + m[2];
  y[1] = m[1] - m[2] - m[3];
}

template <class Floats>
inline void collect(const Floats (&m)[6], Floats (&y)[4]) {
  const Floats evenOfOne = m[1] + m[2];
  const Floats oddOfOne = m[1] - m[2];
  const Floats evenOfTwo = m[3] + m[4];
  const Floats oddOfTwo = m[3] - m[4];
  y[0] = m[0] + evenOfOne + evenOfTwo;
  y[1] = multiplyAdd(oddOfTwo, Floats(2.0F), oddOfOne);
  y[2] = multiplyAdd(evenOfTwo, Floats(4.0F), evenOfOne);
  y[3] = multiplyAdd(oddOfTwo, Floats(8.0F), oddOfOne + m[5]);
}

/// Applies `transform` down the columns of `load(row, column)` and then along the rows, and calls
/// `store(row, column, value)`.
template <class Floats, int kFrom, int kTo, class Load, class Transform, class Store>
inline void transformSquare(Load load, Transform transform, Store store) {
  Floats columns[kFrom][kTo];
  Floats line[kFrom];
  QUENCH_UNROLL
  for (int column = 0; column < kFrom; ++column) {
    QUENCH_UNROLL
    for (int row = 0; row < kFrom; ++row) {
      line[row] = load(row, column);
    }
    transform(line, columns[column]);
  }
  QUENCH_UNROLL
  for (int row = 0; row < kTo; ++row) {
    QUENCH_UNROLL
    for (int column = 0; column < kFrom; ++column) {
      line[column] = columns[column][row];
    }
    Floats result[kTo];
    transform(line, result);
    QUENCH_UNROLL
    for (int column = 0; column < kTo; ++column) {
      store(row, column, result[column]);
    }
  }
}

inline bool isInImage(const WinogradCall& call, int row, int column) {
  return row >= call.top && row < call.bottom && column >= call.left && column < call.right;
}

/// Tiles cut across more rows than hardware prefetchers follow. The address need not be valid.
template <int kOutputs>
inline void prefetchAhead(const WinogradCall& call, int64_t offset) {
  constexpr int kTilesAhead = 2;
  __builtin_prefetch(call.image + (offset + kTilesAhead * kOutputs * call.pixelStep));
}

/// Calls `body(offset, count, whether a pixel is in the image)` for each vector, with constants
/// for the last two where a tile is whole.
template <class V, int kSide, class Body>
inline void forEachTileVector(const WinogradCall& call, Body body) {
  int64_t channel = 0;
  if (isInImage(call, 0, 0) && isInImage(call, kSide - 1, kSide - 1)) {
    for (; channel + V::kLanes <= call.channels; channel += V::kLanes) {
      body(channel * kLaneBytes, V::kLanes, [](int, int) { return true; });
    }
  }
  for (; channel < call.channels; channel += V::kLanes) {
    body(channel * kLaneBytes, atMost(call.channels - channel, V::kLanes),
         [&](int row, int column) { return isInImage(call, row, column); });
  }
}

template <class V, int kOutputs>
[[gnu::flatten]] void winogradInput(const WinogradCall& __restrict call) {
  using Floats = typename V::Floats;
  constexpr int kSide = kOutputs + 2;
  forEachTileVector<V, kSide>(call, [&](int64_t at, int64_t count, auto isInside) {
    std::byte* plane = call.planes + at;
    transformSquare<Floats, kSide, kSide>(
        [&](int row, int column) {
          const int64_t offset = call.corner + row * call.rowStep + column * call.pixelStep + at;
          if (column < kOutputs) {
            prefetchAhead<kOutputs>(call, offset);
          }
          return isInside(row, column) ? V::loadFloats(call.image + offset, count) : Floats(0.0F);
        },
        [](const auto& from, auto& to) { spread(from, to); },
        [&](int, int, Floats value) {
          V::store(plane, value, V::kLanes);
          plane += call.planeStep;
          hideFromOptimizer(plane);  // One running address, not 36 kept on the stack.
        });
  });
}

template <class V, int kOutputs>
[[gnu::flatten]] void winogradOutput(const WinogradCall& __restrict call) {
  using Floats = typename V::Floats;
  constexpr int kSide = kOutputs + 2;
  const Floats low(call.finish.low);
  const Floats high(call.finish.high);
  forEachTileVector<V, kOutputs>(call, [&](int64_t at, int64_t count, auto isInside) {
    const Floats bias = V::loadFloats(call.bias + at, V::kLanes);
    transformSquare<Floats, kSide, kOutputs>(
        [&](int row, int column) {
          return V::loadFloats(call.planes + (row * kSide + column) * call.planeStep + at,
                               V::kLanes);
        },
        [](const auto& from, auto& to) { collect(from, to); },
        [&](int row, int column, Floats value) {
          const int64_t offset = call.corner + row * call.rowStep + column * call.pixelStep + at;
          prefetchAhead<kOutputs>(call, offset);
          if (isInside(row, column)) {
            V::store(call.image + offset, clampTo(value + bias, low, high), count);
          }
        });
  });
}

}  // namespace
}  // namespace quench::kernels
