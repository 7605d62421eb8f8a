// The two kinds of sums of ops with weights, so that each loop is written once for both.
#pragma once

#include "kernels/microkernels/products.h"
#include "kernels/vector/finish.h"

namespace quench::kernels {
namespace {

template <class Vectors>
struct FloatSums {
  using V = Vectors;
  using Vector = typename V::Floats;
  static constexpr bool kIsInteger = false;

  static Vector load(const std::byte* from) { return V::loadFloats(from, V::kLanes); }
  static Vector broadcast(const std::byte* from) { return Vector(read<float>(from)); }

  /// Stores a tile whose first column is `channel`, as `storeBytes` does.
  template <int kRows, int kVectors>
  static void store(const Vector (&sums)[kRows][kVectors], const ChannelTerms&,
                    const Finish& finish, Destination result, int64_t channel, int64_t rows,
                    int64_t columns) {
    storeFloats<V>(sums, finish, {result.data + channel * kLaneBytes, result.pitch}, rows, columns);
  }
};

/// The results that are not i8 are rare enough to take a tile through memory, which keeps their
/// code out of every kernel.
template <class V>
[[gnu::flatten, gnu::noinline]] void storeWideResults(Source sums, const float* scales,
                                                      const Finish& finish, Destination result,
                                                      int64_t rows, int64_t columns) {
  using Floats = typename V::Floats;
  const auto zero = static_cast<float>(finish.zeroPoint);
  const Floats low(finish.low - zero);
  const Floats high(finish.high - zero);
  forEachStep<V::kLanes>(columns, [&](int64_t column, int64_t count) {
    const Floats scale = V::loadFloats(bytesOf(scales + column), V::kLanes);
    for (int64_t row = 0; row < rows; ++row) {
      const auto sum = V::loadInts(sums.data + row * sums.pitch + column * kLaneBytes);
      const Floats real = V::toFloats(sum) * scale;
      std::byte* to = result.data + row * result.pitch;
      if (finish.isWord) {
        storeWords<V>(to + column * 2, lesser(greater(real, low), high), finish.zeroPoint, count);
      } else {
        V::store(to + column * kLaneBytes, clampTo(real, low, high), count);
      }
    }
  });
}

/// Whether scaled sums need a narrower's `limit` before its `pack`.
inline bool needsLimit(const ChannelTerms& terms, const Finish& finish) {
  return !terms.scalesDown || finish.high < INT8_MAX;
}

template <class Vectors>
struct IntegerSums {
  using V = Vectors;
  using Vector = typename V::Ints;
  static constexpr bool kIsInteger = true;

  static Vector load(const std::byte* from) { return V::loadInts(from); }
  static Vector broadcast(const std::byte* from) { return V::splat(read<int32_t>(from)); }

  template <int kRows, int kVectors>
  static void store(const Vector (&sums)[kRows][kVectors], const ChannelTerms& terms,
                    const Finish& finish, Destination result, int64_t channel, int64_t rows,
                    int64_t columns) {
    if (!finish.narrow) [[unlikely]] {
      Vector copy[kRows][kVectors];
      forEachOfTile<kRows, kVectors>([&](int row, int at) { copy[row][at] = sums[row][at]; });
      storeWideResults<V>({bytesOf(copy), sizeof(copy[0])}, terms.scale + channel, finish,
                          {result.data + channel * (finish.isWord ? 2 : kLaneBytes), result.pitch},
                          atMost(rows, kRows), columns);
      return;
    }
    typename V::Floats scaled[kRows][kVectors];
    forEachOfTile<kRows, kVectors>([&](int row, int vector) {
      const auto* scale = bytesOf(terms.scale + channel + vector * V::kLanes);
      scaled[row][vector] = V::toFloats(sums[row][vector]) * V::loadFloats(scale, V::kLanes);
    });
    const typename V::Narrower narrower(finish);
    if (needsLimit(terms, finish)) [[unlikely]] {
      forEachOfTile<kRows, kVectors>(
          [&](int row, int vector) { scaled[row][vector] = narrower.limit(scaled[row][vector]); });
    }
    storeNarrowedTile<V>(
        scaled, [&](auto... four) { return narrower.pack(four...); },
        {result.data + channel, result.pitch}, rows, columns);
  }
};

}  // namespace
}  // namespace quench::kernels
