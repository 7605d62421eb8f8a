// The steps of vector/arithmetics.h that only x86 without VNNI needs.
#pragma once

#include "kernels/avx2/vectors.h"
#include "kernels/vector/arithmetics.h"

namespace quench::kernels::avx2 {
namespace {

using Ints = Vectors::Ints;
using Words = Pack<uint16_t, 2 * Vectors::kLanes>;

/// A row's products come before its additions, which Zen 3 issues a twentieth faster.
struct OrderedWordProducts : WordProducts<Vectors> {
  template <int kRows, int kVectors>
  static void step(Ints (&sums)[kRows][kVectors], auto input, auto weights) {
    Ints line[kVectors];
    forEachOfTile<1, kVectors>([&](int, int vector) { line[vector] = load(weights(vector, 0)); });
    QUENCH_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Ints inputs = broadcast(input(row, 0));
      Ints products[kVectors];
      forEachOfTile<1, kVectors>([&](int, int vector) {
        products[vector] = Ints(_mm256_madd_epi16(__m256i(inputs), __m256i(line[vector])));
        pinHere(products[vector]);
      });
      forEachOfTile<1, kVectors>([&](int, int vector) {
        sums[row][vector] += products[vector];
        pinHere(sums[row][vector]);
      });
    }
  }
};

/// Eight sums leave half of the registers for the several lines that these arithmetics hold.
constexpr int kSumsBesideLines = 8;

/// Built around the one integer multiplier of Zen 2, beside which it has two more adders.
struct PairedProducts : IntegerSums<Vectors> {
  static constexpr int kLanes = 2;
  static constexpr int kLines = 2;
  static constexpr int tileRows(int vectors) { return kSumsBesideLines / vectors; }

  template <int kRows, int kVectors>
  static void step(Ints (&sums)[kRows][kVectors], auto input, auto weights) {
    forEachOfTile<kRows, kVectors>([&](int row, int vector) {
      const auto factor = [&](int lane) {
        return Ints(Words(broadcast(input(row, lane))) + read<Words>(weights(vector, 1 - lane)));
      };
      sums[row][vector] = V::dotWords(sums[row][vector], factor(0), factor(1));
    });
  }
};

/// Built around the multipliers, which also widen: that is done once for `kRun` lines.
template <int kRun>
struct BoundedProducts : IntegerSums<Vectors> {
  static constexpr int kLanes = kRun;
  static constexpr int kLines = kRun;
  static constexpr int tileRows(int vectors) { return kSumsBesideLines / vectors; }

  /// One line fits beside the sums, and the others are loaded for each row. Compilers would
  /// overlap the rows until a sum spills, so the order is pinned.
  template <int kRows, int kVectors>
  static void step(Ints (&sums)[kRows][kVectors], auto input, auto weights) {
    Ints first[kVectors];
    forEachOfTile<1, kVectors>([&](int, int vector) { first[vector] = load(weights(vector, 0)); });
    const std::byte* again = weights(0, 0);
    QUENCH_UNROLL
    for (int row = 0; row < kRows; ++row) {
      hideFromOptimizer(again);
      Words partial[kVectors] = {};
      Ints inputs{};
      forEachOfTile<kRun, kVectors>([&](int line, int vector) {
        inputs = vector == 0 ? broadcast(input(row, line)) : inputs;
        const std::byte* from = again + line * kLineBytes + vector * V::kBytes;
        const Ints factors = line == 0 ? first[vector] : load(from);
        partial[vector] += Words(_mm256_maddubs_epi16(__m256i(inputs), __m256i(factors)));
        pinHere(partial[vector]);
      });
      forEachOfTile<1, kVectors>([&](int, int vector) {
        Ints& sum = sums[row][vector];
        sum = V::dotWords(sum, Ints(partial[vector]), V::splat(0x00010001));
        pinHere(sum);
      });
    }
  }
};

}  // namespace
}  // namespace quench::kernels::avx2
