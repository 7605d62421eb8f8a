// Folding a row into one number, in the order of kernels/interleaved_sum.h. A fold is built around
// the latency of its operation, so several rows go side by side.
#pragma once

#include <utility>

#include "kernels/interleaved_sum.h"
#include "kernels/vector/abreast.h"

namespace quench::kernels {
namespace {

/// The vectors that hold one row's partial sums.
template <class V>
constexpr int kPartialVectors = kPartialSums / V::kLanes;
/// Four chains cover the four cycles that an operation takes.
template <class V>
constexpr int kRowsAbreast = 4 / kPartialVectors<V>;
/// A vector for each of those rows.
template <class V>
using EachRow = Abreast<typename V::Floats, kRowsAbreast<V>>;

/// 0, 1, 2 and so on.
template <class V>
inline typename V::Floats laneNumbers() {
  static constexpr float kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return V::loadFloats(bytesOf(kNumbers), V::kLanes);
}

/// The first `count` lanes of `x`, and `fill` in the others.
template <class V, class Floats>
inline Floats padded(Floats x, int64_t count, float fill) {
  return count == V::kLanes
             ? x
             : ifLess(laneNumbers<V>(), Floats(static_cast<float>(count)), x, Floats(fill));
}

template <int kDistance, class Floats, int... kLane>
inline Floats exchangeLanes(Floats x, std::integer_sequence<int, kLane...>) {
  return __builtin_shufflevector(x.lanes, x.lanes, (kLane ^ kDistance)...);
}

/// Combines the lower half with the upper until one value is left, which fills the result.
template <class V, int kHalf = V::kLanes / 2, class Floats, class Combine>
inline Floats foldLanes(Floats x, Combine combine) {
  if constexpr (kHalf == 0) {
    return x;
  } else {
    const Floats other = exchangeLanes<kHalf>(x, std::make_integer_sequence<int, V::kLanes>());
    return foldLanes<V, kHalf / 2>(combine(x, other), combine);
  }
}

struct Adding {
  static constexpr float kStart = 0;
  template <class Floats>
  Floats operator()(Floats total, Floats x) const {
    return total + x;
  }
};

/// This and the next pass over NaN.
struct KeepingGreatest {
  static constexpr float kStart = -__builtin_inff();
  template <class Floats>
  Floats operator()(Floats total, Floats x) const {
    return greater(x, total);
  }
};

struct KeepingLeast {
  static constexpr float kStart = __builtin_inff();
  template <class Floats>
  Floats operator()(Floats total, Floats x) const {
    return lesser(x, total);
  }
};

/// The partial results of one row.
template <class V, class Fold>
struct Partials {
  using Floats = typename V::Floats;
  Abreast<Floats, kPartialVectors<V>> vectors{Fold::kStart};

  /// Takes `count` terms. `index` says which of the vectors they belong to.
  void add(int index, Floats terms, int64_t count) {
    Floats& partial = vectors.parts[index];
    partial = Fold()(partial, padded<V>(terms, count, Fold::kStart));
  }

  /// In every lane.
  Floats total() const {
    auto folded = vectors;
    QUENCH_UNROLL
    for (int half = kPartialVectors<V> / 2; half > 0; half /= 2) {
      QUENCH_UNROLL
      for (int index = 0; index < half; ++index) {
        folded.parts[index] = Fold()(folded[index], folded[index + half]);
      }
    }
    return foldLanes<V>(folded[0], Fold());
  }
};

template <class V, class Fold>
inline void addTo(Partials<V, Fold> (&partials)[kRowsAbreast<V>], int index,
                  const EachRow<V>& terms, int64_t count) {
  QUENCH_UNROLL
  for (int row = 0; row < kRowsAbreast<V>; ++row) {
    partials[row].add(index, terms[row], count);
  }
}

template <class V, class Fold>
inline EachRow<V> totalsOf(const Partials<V, Fold> (&partials)[kRowsAbreast<V>]) {
  return EachRow<V>::each([&](int row) { return partials[row].total(); });
}

/// Calls `body(index, column, count)` for each vector of a row, where `index` is the constant that
/// Partials needs.
template <class V, class Body>
inline void forEachVector(int64_t columns, Body body) {
  int64_t first = 0;
  for (; first + kPartialSums <= columns; first += kPartialSums) {
    QUENCH_UNROLL
    for (int index = 0; index < kPartialVectors<V>; ++index) {
      body(index, first + index * V::kLanes, V::kLanes);
    }
  }
  QUENCH_UNROLL
  for (int index = 0; index < kPartialVectors<V>; ++index, first += V::kLanes) {
    if (first < columns) {
      body(index, first, atMost(columns - first, V::kLanes));
    }
  }
}

/// Some rows of a matrix that go side by side. If they are too few, the last repeats.
template <class V>
struct RowGroup {
  Source matrix;
  int64_t first;
  int64_t count;

  int64_t number(int row) const { return first + atMost(row, count - 1); }
  const std::byte* at(int row) const { return matrix.data + number(row) * matrix.pitch; }

  EachRow<V> load(int64_t column, int64_t lanes) const {
    return EachRow<V>::each(
        [&](int row) { return V::loadFloats(at(row) + column * kLaneBytes, lanes); });
  }
  /// Into the same rows of another matrix.
  void store(Destination result, int64_t column, int64_t lanes, const EachRow<V>& values) const {
    QUENCH_UNROLL
    for (int row = 0; row < kRowsAbreast<V>; ++row) {
      V::store(result.data + number(row) * result.pitch + column * kLaneBytes, values[row], lanes);
    }
  }

  /// Folds `terms(column, lanes, elements)` along each row.
  template <class Fold, class Terms>
  EachRow<V> fold(int64_t columns, Terms terms) const {
    Partials<V, Fold> partials[kRowsAbreast<V>];
    forEachVector<V>(columns, [&](int index, int64_t column, int64_t lanes) {
      addTo(partials, index, terms(column, lanes, load(column, lanes)), lanes);
    });
    return totalsOf(partials);
  }
  template <class Fold>
  EachRow<V> fold(int64_t columns) const {
    return fold<Fold>(columns, [](int64_t, int64_t, const EachRow<V>& x) { return x; });
  }
};

template <class V, class Body>
inline void forEachRowGroup(Source matrix, int64_t rows, Body body) {
  for (int64_t first = 0; first < rows; first += kRowsAbreast<V>) {
    body(RowGroup<V>{matrix, first, atMost(rows - first, kRowsAbreast<V>)});
  }
}

}  // namespace
}  // namespace quench::kernels
