// The two arithmetics of ops with weights, so that each loop is written once for f32 and i8.
#pragma once

#include "kernels/vector/finish.h"

namespace quench::kernels {
namespace {

template <class Vectors>
struct FloatSums {
  using V = Vectors;
  using Vector = typename V::Floats;
  /// How many multiplications use up the four bytes that packed weights hold for each output.
  static constexpr int kSteps = 1;
  static constexpr bool kIsInteger = false;

  static Vector load(const std::byte* from, int64_t count = V::kLanes) {
    return V::loadFloats(from, count);
  }
  static Vector broadcast(const std::byte* from) { return Vector(read<float>(from)); }
  static Vector loadPacked(const std::byte* from, int) { return load(from); }
  static Vector add(Vector sum, Vector input, Vector weights) {
    return multiplyAdd(input, weights, sum);
  }

  template <int kRows, int kVectors>
  static void store(const Vector (&sums)[kRows][kVectors], const float*, const Finish& finish,
                    Destination result, int64_t channel, int64_t rows, int64_t columns) {
    storeFloats<V>(sums, finish, {result.data + channel * kLaneBytes, result.pitch}, rows, columns);
  }
};

template <class Vectors>
struct IntegerSums {
  using V = Vectors;
  using Vector = typename V::Ints;
  static constexpr int kSteps = kInt8InputBlock / V::kDotDepth;
  static constexpr bool kIsInteger = true;

  /// All that it reads is staged or padded, so it can take whole vectors.
  static Vector load(const std::byte* from, int64_t = V::kLanes) { return V::loadInts(from); }
  static Vector broadcast(const std::byte* from) { return V::splat(read<int32_t>(from)); }
  static Vector loadPacked(const std::byte* from, int step) { return V::loadWeights(from, step); }
  static Vector add(Vector sum, Vector input, Vector weights) {
    return V::dot(sum, input, weights);
  }

  template <int kRows, int kVectors>
  static void store(const Vector (&sums)[kRows][kVectors], const float* scales,
                    const Finish& finish, Destination result, int64_t channel, int64_t rows,
                    int64_t columns) {
    typename V::Floats scaled[kRows][kVectors];
    QUENCH_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      const auto scale = V::loadFloats(bytesOf(scales + channel + vector * V::kLanes), V::kLanes);
      QUENCH_UNROLL
      for (int row = 0; row < kRows; ++row) {
        scaled[row][vector] = V::toFloats(sums[row][vector]) * scale;
      }
    }
    storeTile<V>(scaled, finish, result, channel, rows, columns);
  }
};

}  // namespace
}  // namespace quench::kernels
