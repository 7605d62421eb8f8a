// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3), with the points 0, ±1 and ±2 that
// Lavin and Gray use. Lanes are channels. They are built around stores, of which the input's makes
// more than two for each pixel.
//
// For integers, the weights' transform is scaled until it has no fractions: by 2 or by 24 along
// each axis. Transformed inputs and weights then fit i16. The sums may wrap, and are still right
// modulo 2^32, where the scale's odd factor has an inverse.
#pragma once

#include <type_traits>

#include "kernels/microkernels/winograd.h"
#include "kernels/vector/sums.h"

namespace quench::kernels {
namespace {

/// `x * kFactor + y`, for floats or for integers that wrap.
template <int kFactor, class T>
inline T scaleAdd(T x, T y) {
  if constexpr (std::is_class_v<T>) {
    return multiplyAdd(x, T(static_cast<float>(kFactor)), y);
  } else if constexpr (kFactor > 0) {
    return y + x * kFactor;
  } else {
    return y - x * -kFactor;
  }
}

template <class T>
inline void spread(const T (&d)[4], T (&t)[4]) {
  t[0] = d[0] - d[2];
  t[1] = d[1] + d[2];
  t[2] = d[2] - d[1];
  t[3] = d[1] - d[3];
}

template <class T>
inline void spread(const T (&d)[6], T (&t)[6]) {
  const T evenOfOne = scaleAdd<-4>(d[2], d[4]);
  const T oddOfOne = scaleAdd<-4>(d[1], d[3]);
  const T evenOfTwo = d[4] - d[2];
  const T oddOfTwo = d[3] - d[1];
  t[0] = scaleAdd<4>(d[0] - d[2], evenOfTwo);
  t[1] = evenOfOne + oddOfOne;
  t[2] = evenOfOne - oddOfOne;
  t[3] = scaleAdd<2>(oddOfTwo, evenOfTwo);
  t[4] = scaleAdd<-2>(oddOfTwo, evenOfTwo);
  t[5] = scaleAdd<-4>(oddOfTwo, d[5] - d[3]);
}

/// Three weights as a polynomial, at each point. `kFactors` completes their transform.
template <class T, int kSide>
inline void evaluate(const T (&g)[3], T (&u)[kSide]) {
  const T evenOfOne = g[0] + g[2];
  u[0] = g[0];
  u[1] = evenOfOne + g[1];
  u[2] = evenOfOne - g[1];
  if constexpr (kSide == 6) {
    const T evenOfTwo = scaleAdd<4>(g[2], g[0]);
    u[3] = scaleAdd<2>(g[1], evenOfTwo);
    u[4] = scaleAdd<-2>(g[1], evenOfTwo);
  }
  u[kSide - 1] = g[2];
}

/// By the tile, small or large, and then the point. The last of the integers should be 24, which
/// would overflow i16, so `collect` makes up for it.
constexpr float kFactors[2][6] = {{1, 0.5F, 0.5F, 1},
                                  {1.0F / 4, -1.0F / 6, -1.0F / 6, 1.0F / 24, 1.0F / 24, 1}};
constexpr int kIntegerFactors[2][6] = {{2, 1, 1, 2}, {6, -4, -4, 1, 1, 6}};

template <class T>
inline void collect(const T (&m)[4], T (&y)[2]) {
  y[0] = m[0] + m[1] + m[2];
  y[1] = m[1] - m[2] - m[3];
}

template <class T>
inline void collect(const T (&m)[6], T (&y)[4]) {
  const T evenOfOne = m[1] + m[2];
  const T oddOfOne = m[1] - m[2];
  const T evenOfTwo = m[3] + m[4];
  const T oddOfTwo = m[3] - m[4];
  y[0] = m[0] + evenOfOne + evenOfTwo;
  y[1] = scaleAdd<2>(oddOfTwo, oddOfOne);
  y[2] = scaleAdd<4>(evenOfTwo, evenOfOne);
  y[3] = scaleAdd<8>(oddOfTwo, std::is_class_v<T> ? oddOfOne + m[5] : scaleAdd<4>(m[5], oddOfOne));
}

/// Applies `transform` along the rows of `load(row, column)`, which it calls in row-major order,
/// and then down the columns. Calls `store(column, its values)`.
template <class T, int kFrom, int kTo, class Load, class Transform, class Store>
inline void transformSquare(Load load, Transform transform, Store store) {
  T rows[kFrom][kTo];
  T line[kFrom];
  QUENCH_UNROLL
  for (int row = 0; row < kFrom; ++row) {
    QUENCH_UNROLL
    for (int column = 0; column < kFrom; ++column) {
      line[column] = load(row, column);
    }
    transform(line, rows[row]);
  }
  QUENCH_UNROLL
  for (int column = 0; column < kTo; ++column) {
    QUENCH_UNROLL
    for (int row = 0; row < kFrom; ++row) {
      line[row] = rows[row][column];
    }
    T result[kTo];
    transform(line, result);
    store(column, result);
  }
}

/// What planes of inputs or weights hold: a vector of f32, or one of i16.
template <class Sums>
using PlaneVector = std::conditional_t<Sums::kIsInteger, Pack<uint16_t, 2 * Sums::V::kLanes>,
                                       typename Sums::Vector>;

/// Planes are numbered down each column of points in turn.
template <class Sums, int kOutputs>
[[gnu::flatten]] void winogradInput(const WinogradCall& __restrict call) {
  using V = typename Sums::V;
  using T = PlaneVector<Sums>;
  constexpr int kSide = kOutputs + 2;
  constexpr int kChannels = Sums::kIsInteger ? 2 * V::kLanes : V::kLanes;
  const auto transform = [&](int64_t channel, int64_t count, auto isInside) {
    const int64_t at = channel / kChannels * V::kBytes;
    std::byte* plane = call.planes + at / kLineBytes * call.lineStep + at % kLineBytes;
    int64_t offset = call.corner + channel * (Sums::kIsInteger ? 1 : kLaneBytes);
    transformSquare<T, kSide, kSide>(
        [&](int row, int column) {
          if (row > 0 && column == 0) {
            offset += call.rowStep;
            hideFromOptimizer(offset);  // One running address, not 36 kept on the stack.
          }
          const std::byte* from = call.image + (offset + column * call.pixelStep);
          if constexpr (Sums::kIsInteger) {
            return isInside(row, column) ? V::loadWords(from, count)
                                         : T{} + static_cast<uint16_t>(call.zeroPoint);
          } else {
            return isInside(row, column) ? V::loadFloats(from, count) : T(0.0F);
          }
        },
        [](const auto& from, auto& to) { spread(from, to); },
        [&](int, const T(&values)[kSide]) {
          QUENCH_UNROLL
          for (const T& value : values) {
            write(plane, value);
            plane += call.planeStep;
            hideFromOptimizer(plane);
          }
        });
  };
  const uint32_t rows = bitsBelow(call.bottom) & ~bitsBelow(call.top);
  const uint32_t columns = bitsBelow(call.right) & ~bitsBelow(call.left);
  const bool isWhole = (~(rows & columns) & bitsBelow(kSide)) == 0;
  int64_t channel = 0;
  for (; V::kIsTuned && isWhole && channel + kChannels <= call.channels; channel += kChannels) {
    transform(channel, kChannels, [](int, int) { return true; });
  }
  for (; channel < call.channels; channel += kChannels) {
    uint32_t inside = 0;
    transform(channel, atMost(call.channels - channel, kChannels), [&](int row, int column) {
      if (column == 0) {
        inside = rows >> row & 1 ? columns : 0;
        pinHere(inside);
      }
      return (inside & 1U << column) != 0;
    });
  }
}

/// Divides by the scale of the weights' transform: 4, or 576 = 9 · 64.
template <int kOutputs, class Ints>
inline Ints unscale(Ints sum) {
  constexpr uint32_t kInverseOfNine = 0x38E38E39;
  using Signed = Pack<int32_t, sizeof(Ints) / kLaneBytes>;
  return Ints(kOutputs == 2 ? Signed(sum) >> 2 : Signed(sum * kInverseOfNine) >> 6);
}

/// As the planes are numbered, this transforms the transpose of the square, and so gives rows.
template <class Sums, int kOutputs>
[[gnu::flatten]] void winogradOutput(const WinogradCall& __restrict call) {
  using V = typename Sums::V;
  using T = typename Sums::Vector;
  for (int64_t channel = 0; channel < call.channels; channel += V::kLanes) {
    const T bias = Sums::load(call.terms.bias + channel * kLaneBytes);
    const std::byte* plane = call.planes + channel * kLaneBytes;
    transformSquare<T, kOutputs + 2, kOutputs>(
        [&](int, int) {
          const T value = Sums::load(plane);
          plane += call.planeStep;
          hideFromOptimizer(plane);
          return value;
        },
        [](const auto& from, auto& to) { collect(from, to); },
        [&](int row, const T(&values)[kOutputs]) {
          T sums[kOutputs][1];
          QUENCH_UNROLL
          for (int column = 0; column < kOutputs; ++column) {
            if constexpr (Sums::kIsInteger) {
              sums[column][0] = unscale<kOutputs>(values[column]) + bias;
            } else {
              sums[column][0] = values[column] + bias;
            }
          }
          if (row < call.bottom) {
            Sums::store(sums, call.terms, call.finish,
                        {call.image + call.corner + row * call.rowStep, call.pixelStep}, channel,
                        call.right, atMost(call.channels - channel, V::kLanes));
          }
        });
  }
}

template <class Sums, int kOutputs>
[[gnu::flatten]] void winogradWeights(Lines taps, Destination result) {
  using V = typename Sums::V;
  using T = PlaneVector<Sums>;
  constexpr int kSide = kOutputs + 2;
  // A line of i8 becomes two of i16.
  constexpr int kGrowth = Sums::kIsInteger ? 2 : 1;
  for (int64_t at = 0; at < taps.count * kGrowth * kLineBytes; at += V::kBytes) {
    const int64_t line = at / kLineBytes;
    const std::byte* first = taps.data + line / kGrowth * kLineBytes + at % kLineBytes;
    std::byte* to = result.data + at;
    transformSquare<T, 3, kSide>(
        [&](int row, int column) {
          const std::byte* from = first + (row * 3 + column) * taps.count * kLineBytes;
          if constexpr (Sums::kIsInteger) {
            return T(V::widenWeights(from, line % kGrowth));
          } else {
            return Sums::load(from);
          }
        },
        [](const auto& from, auto& to) { evaluate(from, to); },
        [&](int column, const T(&values)[kSide]) {
          QUENCH_UNROLL
          for (int row = 0; row < kSide; ++row, to += result.pitch) {
            hideFromOptimizer(to);
            if constexpr (Sums::kIsInteger) {
              const auto& factors = kIntegerFactors[kOutputs / 4];
              write(to, values[row] * static_cast<uint16_t>(factors[row] * factors[column]));
            } else {
              const auto& factors = kFactors[kOutputs / 4];
              write(to, values[row] * T(factors[row] * factors[column]));
            }
          }
        });
  }
}

}  // namespace
}  // namespace quench::kernels
