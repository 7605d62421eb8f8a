// From registers to memory: `store` of docs/arithmetic.md, with a fused clamp.
#pragma once

#include "kernels/elementary.h"
#include "kernels/vector/loops.h"

namespace quench::kernels {
namespace {

/// Stores vectors `first` to `first + kVectors` of the four that were narrowed into `bytes`, or
/// only `count` bytes of them.
template <class V, int kVectors>
inline void storeNarrowed(std::byte* to, const typename V::Bytes& bytes, int first, int64_t count) {
  constexpr int kSize = kVectors * V::kLanes;
  const std::byte* from = bytesOf(&bytes) + first * V::kLanes;
  if (count >= kSize) {
    __builtin_memcpy(to, from, kSize);
  } else {
    V::template storeFew<kSize>(to, from, count);
  }
}

/// Stores the top left `rows` by `columns` of a tile. The columns reach into its last vector.
template <class V, int kRows, int kVectors>
inline void storeBytes(const typename V::Floats (&tile)[kRows][kVectors], const Finish& finish,
                       Destination result, int64_t rows, int64_t columns) {
  constexpr int kTotal = kRows * kVectors;
  constexpr int kRun = kVectors == 3 ? 1 : kVectors;
  const typename V::Narrower narrow(finish);
  const auto at = [&](int index) {
    index = atMost(index, kTotal - 1);
    return tile[index / kVectors][index % kVectors];
  };
  QUENCH_UNROLL
  for (int first = 0; first < kTotal; first += 4) {
    const typename V::Bytes bytes = narrow(at(first), at(first + 1), at(first + 2), at(first + 3));
    QUENCH_UNROLL
    for (int piece = 0; piece < 4; piece += kRun) {
      const int row = (first + piece) / kVectors;
      const int vector = (first + piece) % kVectors;
      if (row < kRows && row < rows) {
        storeNarrowed<V, kRun>(
            result.data + row * result.pitch + vector * V::kLanes, bytes, piece,
            vector + kRun < kVectors ? kRun * V::kLanes : columns - vector * V::kLanes);
      }
    }
  }
}

/// As `storeBytes`, for an f32 result.
template <class V, int kRows, int kVectors>
inline void storeFloats(const typename V::Floats (&tile)[kRows][kVectors], const Finish& finish,
                        Destination result, int64_t rows, int64_t columns) {
  const typename V::Floats low(finish.low);
  const typename V::Floats high(finish.high);
  QUENCH_UNROLL
  for (int row = 0; row < kRows; ++row) {
    if (row < rows) {
      QUENCH_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        V::store(result.data + row * result.pitch + vector * V::kBytes,
                 clampTo(tile[row][vector], low, high),
                 vector + 1 < kVectors ? V::kLanes : columns - vector * V::kLanes);
      }
    }
  }
}

/// Stores a tile whose first column is column `column` of the result, in the result's type.
template <class V, int kRows, int kVectors>
inline void storeTile(const typename V::Floats (&tile)[kRows][kVectors], const Finish& finish,
                      Destination result, int64_t column, int64_t rows, int64_t columns) {
  if (finish.narrow) {
    storeBytes<V>(tile, finish, {result.data + column, result.pitch}, rows, columns);
  } else {
    storeFloats<V>(tile, finish, {result.data + column * kLaneBytes, result.pitch}, rows, columns);
  }
}

/// Stores a row of `compute(first column, count of columns)`, which gives a vector.
template <class V, class Compute>
inline void storeRow(std::byte* row, int64_t columns, const Finish& finish, Compute compute) {
  using Floats = typename V::Floats;
  if (!finish.narrow) {
    forEachStep<V::kLanes>(columns, [&](int64_t column, int64_t count) {
      V::store(row + column * kLaneBytes, compute(column, count), count);
    });
    return;
  }
  int64_t column = 0;
  for (; column + V::kBytes <= columns; column += V::kBytes) {
    Floats tile[1][4];
    QUENCH_UNROLL
    for (int vector = 0; vector < 4; ++vector) {
      tile[0][vector] = compute(column + vector * V::kLanes, V::kLanes);
    }
    storeBytes<V>(tile, finish, {row + column, 0}, 1, V::kBytes);
  }
  for (; column < columns; column += V::kLanes) {
    const int64_t count = atMost(columns - column, V::kLanes);
    const Floats tile[1][1] = {{compute(column, count)}};
    storeBytes<V>(tile, finish, {row + column, 0}, 1, count);
  }
}

}  // namespace
}  // namespace quench::kernels
