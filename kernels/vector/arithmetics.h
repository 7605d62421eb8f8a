// One step of a product's tile, in each `Arithmetic`.
//
// A step uses up `kLanes` lanes of each row's inputs and `kLines` lines of weights. It gets their
// addresses from `input(row, lane)` and `weights(vector, line)`.
#pragma once

#include "kernels/vector/sums.h"

namespace quench::kernels {
namespace {

/// Loads a vector for each column and a lane for each row, so loads are fewer than multiplications.
template <class Sums, int kRows, int kVectors, class Input, class Load, class Add>
inline void addOuterProduct(typename Sums::Vector (&sums)[kRows][kVectors], Input input, Load load,
                            Add add) {
  typename Sums::Vector weights[kVectors];
  QUENCH_UNROLL
  for (int vector = 0; vector < kVectors; ++vector) {
    weights[vector] = load(vector);
  }
  forEachOfTile<kRows, kVectors>([&](int row, int vector) {
    sums[row][vector] = add(sums[row][vector], Sums::broadcast(input(row)), weights[vector]);
  });
}

/// One instruction, or one and an addition, for each sum.
template <class Sums, Arithmetic kArithmetic>
struct Plain : Sums {
  using V = typename Sums::V;
  using Vector = typename Sums::Vector;
  static constexpr int kLanes = 1;
  static constexpr int kLines = 1;
  static constexpr int tileRows(int vectors) { return V::kTileRows[vectors - 1]; }

  static Vector loadWeights(const std::byte* from) { return Sums::load(from); }
  static Vector add(Vector sum, Vector input, Vector weights) {
    if constexpr (kArithmetic == Arithmetic::floats) {
      return multiplyAdd(input, weights, sum);
    } else if constexpr (kArithmetic == Arithmetic::bytes) {
      return V::dotBytes(sum, input, weights);
    } else {
      return V::dotWords(sum, input, weights);
    }
  }

  static void step(auto& sums, auto input, auto weights) {
    addOuterProduct<Sums>(
        sums, [&](int row) { return input(row, 0); },
        [&](int vector) { return Sums::load(weights(vector, 0)); }, add);
  }
};

template <class V>
using FloatProducts = Plain<FloatSums<V>, Arithmetic::floats>;
template <class V>
using ByteProducts = Plain<IntegerSums<V>, Arithmetic::bytes>;
template <class V>
using WordProducts = Plain<IntegerSums<V>, Arithmetic::words>;

template <class V>
struct WidenedProducts : WordProducts<V> {
  static constexpr int kLanes = 2;

  static void step(auto& sums, auto input, auto weights) {
    const std::byte* again = weights(0, 0);
    QUENCH_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      hideFromOptimizer(again);  // Loading again is free, but keeping them takes registers.
      addOuterProduct<IntegerSums<V>>(
          sums, [&](int row) { return input(row, lane); },
          [&](int vector) {
            return V::widenWeights(again + (weights(vector, 0) - weights(0, 0)), lane);
          },
          WordProducts<V>::add);
    }
  }
};

}  // namespace
}  // namespace quench::kernels
