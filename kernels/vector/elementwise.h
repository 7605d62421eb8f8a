// Elementwise ops on matrices. Standalone ops and the stages of fused groups both run on these.
#pragma once

#include "kernels/microkernels/elementwise.h"
#include "kernels/vector/abreast.h"
#include "kernels/vector/finish.h"

namespace quench::kernels {
namespace {

/// Calls `body(left row, right row, result row)`.
template <class Body>
inline void forEachRow(const MapCall& call, Body body) {
  const MapInput& left = call.inputs[0];
  const MapInput& right = call.inputs[1];
  for (int64_t row = 0; row < call.rows; ++row) {
    body(left.data + row * left.pitch, right.data + row * right.pitch,
         call.result.data + row * call.result.pitch);
  }
}

template <class V, ops::UnaryKind kKind>
[[gnu::flatten]] void mapUnary(const MapCall& __restrict call, const MapParameters& parameters) {
  // Four chains cover the four cycles that an operation takes.
  constexpr int kChains = 4;
  using Floats = typename V::Floats;
  using Wide = Abreast<Floats, kChains>;
  const float alpha = parameters.factors[0];
  const float beta = parameters.factors[1];
  forEachRow(call, [&](const std::byte* input, const std::byte*, std::byte* result) {
    int64_t left = call.columns;
    for (; left >= kChains * V::kLanes; left -= kChains * V::kLanes) {
      const Wide x =
          Wide::each([&](int i) { return V::loadFloats(input + i * V::kBytes, V::kLanes); });
      const Wide y = activation(kKind, x, Wide(alpha), Wide(beta));
      QUENCH_UNROLL
      for (const Floats& part : y.parts) {
        V::store(result, part, V::kLanes);
        input += V::kBytes;
        result += V::kBytes;
      }
    }
    forEachStep<V::kLanes>(left, [&](int64_t column, int64_t count) {
      const Floats x = V::loadFloats(input + column * kLaneBytes, count);
      V::store(result + column * kLaneBytes, activation(kKind, x, Floats(alpha), Floats(beta)),
               count);
    });
  });
}

template <class V>
inline typename V::Floats floorOf(typename V::Floats x) {
  const typename V::Floats nearest = roundToEven(x);
  return ifLess(x, nearest, nearest - typename V::Floats(1.0F), nearest);
}

/// `logarithm` of kernels/elementary.h, with the exponent taken from the bits.
template <class V>
inline typename V::Floats logarithmOf(typename V::Floats x) {
  using Floats = typename V::Floats;
  const Floats zero(0.0F);
  const Floats one(1.0F);
  const Floats infinity(__builtin_inff());
  const Floats leastNormal(0x1p-126F);
  const Floats normal = ifLess(x, leastNormal, x * Floats(0x1p24F), x);
  const auto bits = __builtin_bit_cast(typename V::Ints, normal.lanes);
  const Floats half = __builtin_bit_cast(decltype(x.lanes), (bits & 0x007FFFFF) | 0x3F000000);
  const Floats exponent =
      V::toFloats(bits >> 23) - ifLess(x, leastNormal, Floats(126.0F + 24), Floats(126.0F));
  const Floats root(0.70710678F);
  const Floats fraction = ifLess(half, root, half + half, half);
  const Floats n = ifLess(half, root, exponent - one, exponent);
  const Floats rest = logOfRatio((fraction - one) / (fraction + one));
  const Floats finite = multiplyAdd(n, Floats(kLn2High), multiplyAdd(n, Floats(kLn2Low), rest));
  const Floats notPositive = ifLess(x, zero, Floats(__builtin_nanf("")), ifNaN(x, zero - infinity));
  return ifLess(zero, x, ifLess(x, infinity, finite, x), notPositive);
}

/// The kinds that are no activation, and are rare enough to take one vector at a time.
template <class V, ops::UnaryKind kKind>
[[gnu::flatten]] void mapRareUnary(const MapCall& __restrict call, const MapParameters&) {
  const typename V::Floats minusOne(-1.0F);
  forEachRow(call, [&](const std::byte* input, const std::byte*, std::byte* result) {
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      auto x = V::loadFloats(input + column * kLaneBytes, count);
      if constexpr (kKind == ops::UnaryKind::log) {
        x = logarithmOf<V>(x);
      } else {
        x = kKind == ops::UnaryKind::floor ? floorOf<V>(x) : floorOf<V>(x * minusOne) * minusOne;
      }
      V::store(result + column * kLaneBytes, x, count);
    });
  });
}

template <class V, int kIndex = 0>
MapFunction findUnary(ops::UnaryKind kind) {
  using enum ops::UnaryKind;
  constexpr auto kKind = static_cast<ops::UnaryKind>(kIndex);
  if constexpr (isActivation(kKind)) {
    if (kind == kKind) {
      return mapUnary<V, kKind>;
    }
  } else if constexpr (kKind == log || kKind == floor || kKind == ceil) {
    if (kind == kKind) {
      return mapRareUnary<V, kKind>;
    }
  }
  if constexpr (kKind < hard_swish) {
    return findUnary<V, kIndex + 1>(kind);
  }
  return nullptr;
}

/// `min` and `max` pass on a NaN from either side.
template <ops::BinaryKind kKind, class Floats>
inline Floats combine(Floats a, Floats b) {
  using enum ops::BinaryKind;
  if constexpr (kKind == add) {
    return a + b;
  } else if constexpr (kKind == sub) {
    return a - b;
  } else if constexpr (kKind == mul) {
    return a * b;
  } else if constexpr (kKind == div) {
    return a / b;
  } else if constexpr (kKind == min) {
    return ifNaN(a, lesser(a, b));
  } else if constexpr (kKind == max) {
    return ifNaN(a, greater(a, b));
  } else {
    return ifLess(a, Floats(0.0F), a * b, a);
  }
}

template <class V>
inline typename V::Floats loadFloatsOf(const MapInput& input, const std::byte* row, int64_t column,
                                       int64_t count) {
  return input.repeats ? typename V::Floats(read<float>(row))
                       : V::loadFloats(row + column * kLaneBytes, count);
}

template <class V, ops::BinaryKind kKind>
[[gnu::flatten]] void mapBinary(const MapCall& __restrict call, const MapParameters&) {
  forEachRow(call, [&](const std::byte* left, const std::byte* right, std::byte* result) {
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      V::store(result + column * kLaneBytes,
               combine<kKind>(loadFloatsOf<V>(call.inputs[0], left, column, count),
                              loadFloatsOf<V>(call.inputs[1], right, column, count)),
               count);
    });
  });
}

template <class V>
MapFunction findBinary(ops::BinaryKind kind) {
  using enum ops::BinaryKind;
  switch (kind) {
    case add:
      return mapBinary<V, add>;
    case sub:
      return mapBinary<V, sub>;
    case mul:
      return mapBinary<V, mul>;
    case div:
      return mapBinary<V, div>;
    case min:
      return mapBinary<V, min>;
    case max:
      return mapBinary<V, max>;
    case prelu:
      return mapBinary<V, prelu>;
    default:
      break;
  }
  return nullptr;
}

/// NaN is stored as the lower limit, which is false.
template <class V, ops::CompareKind kKind>
[[gnu::flatten]] void compare(const MapCall& __restrict call, const MapParameters&) {
  using Floats = typename V::Floats;
  const Floats whereLess(kKind == ops::CompareKind::equal ? 0.0F : 1.0F);
  const Floats whereEqual(kKind == ops::CompareKind::less ? 0.0F : 1.0F);
  forEachRow(call, [&](const std::byte* left, const std::byte* right, std::byte* result) {
    storeRow<V>(result, call.columns, {true, 0, 0, 1}, [&](int64_t column, int64_t count) {
      const Floats a = loadFloatsOf<V>(call.inputs[0], left, column, count);
      const Floats b = loadFloatsOf<V>(call.inputs[1], right, column, count);
      return ifNaN(a, ifNaN(b, ifLess(a, b, whereLess, ifLess(b, a, Floats(0.0F), whereEqual))));
    });
  });
}

template <class V>
MapFunction findComparison(ops::CompareKind kind) {
  using enum ops::CompareKind;
  return kind == equal ? compare<V, equal>
                       : (kind == less ? compare<V, less> : compare<V, less_equal>);
}

template <class V>
[[gnu::flatten]] void select(const MapCall& __restrict call, const MapParameters&) {
  using Floats = typename V::Floats;
  for (int64_t row = 0; row < call.rows; ++row) {
    const std::byte* conditions = call.inputs[0].data + row * call.inputs[0].pitch;
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      const auto choice = [&](const MapInput& input) {
        return loadFloatsOf<V>(input, input.data + row * input.pitch, column, count);
      };
      const Floats condition =
          V::toFloats(call.inputs[0].repeats ? V::splat(read<int8_t>(conditions))
                                             : V::loadWidened(conditions + column, count));
      V::store(call.result.data + row * call.result.pitch + column * kLaneBytes,
               ifLess(Floats(0.0F), magnitude(condition), choice(call.inputs[1]),
                      choice(call.inputs[2])),
               count);
    });
  }
}

/// `float(x - zeroPoint)`.
template <class V>
inline typename V::Floats loadCentred(const std::byte* from, int64_t count, int32_t zeroPoint) {
  return V::toFloats(V::loadWidened(from, count) + V::splat(-zeroPoint));
}

/// The product of two centred bytes is below 2^24, so it is exact in f32.
template <class V, ops::BinaryKind kKind>
[[gnu::flatten]] void mapRescaled(const MapCall& __restrict call,
                                  const MapParameters& __restrict parameters) {
  using Floats = typename V::Floats;
  const Floats leftScale(parameters.factors[0]);
  const Floats rightScale(parameters.factors[1]);
  forEachRow(call, [&](const std::byte* left, const std::byte* right, std::byte* result) {
    storeRow<V>(result, call.columns, parameters.finish, [&](int64_t column, int64_t count) {
      const auto load = [&](int side, const std::byte* row) {
        const int32_t zeroPoint = parameters.zeroPoints[side];
        return call.inputs[side].repeats ? Floats(static_cast<float>(read<int8_t>(row) - zeroPoint))
                                         : loadCentred<V>(row + column, count, zeroPoint);
      };
      const Floats a = load(0, left);
      const Floats b = load(1, right);
      return kKind == ops::BinaryKind::add ? multiplyAdd(a, leftScale, b * rightScale)
                                           : a * b * leftScale;
    });
  });
}

/// Clamping twice changes nothing, so chunks may overlap even in place.
template <class V>
[[gnu::flatten]] void clampBytes(const MapCall& __restrict call, const MapParameters& parameters) {
  withChunkSize<V::kBytes>(call.columns, [&]<int kSize> {
    using Bytes = Pack<int8_t, kSize>;
    const Bytes low = Bytes{} + static_cast<int8_t>(parameters.finish.low);
    const Bytes high = Bytes{} + static_cast<int8_t>(parameters.finish.high);
    forEachRow(call, [&](const std::byte* input, const std::byte*, std::byte* result) {
      forEachChunk<kSize>(call.columns, [&](int64_t column) {
        const auto x = read<Bytes>(input + column);
        const Bytes raised = x < low ? low : x;
        write(result + column, raised > high ? high : raised);
      });
    });
  });
}

/// `min` or `max`. Here too, chunks may overlap.
template <class V, ops::BinaryKind kKind>
[[gnu::flatten]] void selectBytes(const MapCall& __restrict call, const MapParameters&) {
  withChunkSize<V::kBytes>(call.columns, [&]<int kSize> {
    using Bytes = Pack<int8_t, kSize>;
    forEachRow(call, [&](const std::byte* left, const std::byte* right, std::byte* result) {
      forEachChunk<kSize>(call.columns, [&](int64_t column) {
        const auto load = [&](int side, const std::byte* row) {
          return call.inputs[side].repeats ? Bytes{} + read<int8_t>(row)
                                           : read<Bytes>(row + column);
        };
        const Bytes a = load(0, left);
        const Bytes b = load(1, right);
        write(result + column, kKind == ops::BinaryKind::min ? (a < b ? a : b) : (a < b ? b : a));
      });
    });
  });
}

/// One element at a time. Instruction sets with a byte shuffle do better for a table of i8.
template <class Entry>
[[gnu::flatten]] void lookUp(const MapCall& __restrict call, const MapParameters& parameters) {
  constexpr int64_t kSize = sizeof(Entry);
  const std::byte* middle = parameters.table + 128 * kSize;
  forEachRow(call, [&](const std::byte* input, const std::byte*, std::byte* result) {
    for (int64_t column = 0; column < call.columns; ++column) {
      write(result + column * kSize, read<Entry>(middle + read<int8_t>(input + column) * kSize));
    }
  });
}

}  // namespace
}  // namespace quench::kernels
