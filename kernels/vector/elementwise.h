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
  const auto& [left, right] = call.inputs;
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

template <class V, int kIndex = 0>
MapFunction findUnary(ops::UnaryKind kind) {
  constexpr auto kKind = static_cast<ops::UnaryKind>(kIndex);
  if constexpr (isActivation(kKind)) {
    if (kind == kKind) {
      return mapUnary<V, kKind>;
    }
  }
  if constexpr (kKind < ops::UnaryKind::hard_swish) {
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

template <class V, ops::BinaryKind kKind>
[[gnu::flatten]] void mapBinary(const MapCall& __restrict call, const MapParameters&) {
  using Floats = typename V::Floats;
  forEachRow(call, [&](const std::byte* left, const std::byte* right, std::byte* result) {
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      const auto load = [&](int side, const std::byte* row) {
        return call.inputs[side].repeats ? Floats(read<float>(row))
                                         : V::loadFloats(row + column * kLaneBytes, count);
      };
      V::store(result + column * kLaneBytes, combine<kKind>(load(0, left), load(1, right)), count);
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

template <class V>
[[gnu::flatten]] void quantize(const MapCall& __restrict call,
                               const MapParameters& __restrict parameters) {
  const typename V::Floats scale(parameters.factors[0]);
  forEachRow(call, [&](const std::byte* input, const std::byte*, std::byte* result) {
    storeRow<V>(result, call.columns, parameters.finish, [&](int64_t column, int64_t count) {
      return V::loadFloats(input + column * kLaneBytes, count) / scale;
    });
  });
}

template <class V>
[[gnu::flatten]] void dequantize(const MapCall& __restrict call, const MapParameters& parameters) {
  const typename V::Floats scale(parameters.factors[0]);
  const int32_t zeroPoint = parameters.zeroPoints[0];
  forEachRow(call, [&](const std::byte* input, const std::byte*, std::byte* result) {
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      V::store(result + column * kLaneBytes,
               loadCentred<V>(input + column, count, zeroPoint) * scale, count);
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
