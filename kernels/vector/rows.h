// Softmax, norms and reductions along rows. Softmax is built around the multipliers, which compute
// its exponentials, and the others around loads.
#pragma once

#include "kernels/elementary.h"
#include "kernels/microkernels/rows.h"
#include "kernels/vector/lanes.h"

namespace quench::kernels {
namespace {

/// Stores `exp(x - highest)` for a row, and gives the sum.
template <class V, class Floats>
inline Floats exponentiateRow(const std::byte* input, std::byte* result, int64_t columns,
                              Floats highest) {
  constexpr int kChains = 4;
  Partials<V, Adding> sum;
  const auto shifted = [&](int64_t column, int64_t count) {
    return V::loadFloats(input + column * kLaneBytes, count) - highest;
  };
  const auto keep = [&](int index, int64_t column, int64_t count, Floats terms) {
    V::store(result + column * kLaneBytes, terms, count);
    sum.add(index, terms, count);
  };
  int64_t first = 0;
  for (; first + kChains * V::kLanes <= columns; first += kChains * V::kLanes) {
    const auto terms = exponential(Abreast<Floats, kChains>::each(
        [&](int index) { return shifted(first + index * V::kLanes, V::kLanes); }));
    QUENCH_UNROLL
    for (int index = 0; index < kChains; ++index) {
      keep(index, first + index * V::kLanes, V::kLanes, terms[index]);
    }
  }
  forEachVector<V>(first, columns, [&](int index, int64_t column, int64_t count) {
    keep(index, column, count, exponential(shifted(column, count)));
  });
  return sum.total();
}

template <class V>
[[gnu::flatten]] void softmaxOfRows(const SoftmaxCall& __restrict call) {
  using Floats = typename V::Floats;
  forEachRowGroup<V>(call.input, call.rows, [&](const RowGroup<V>& group) {
    const auto resultOf = [&](int row) {
      return call.result.data + (group.first + row) * call.result.pitch;
    };
    const auto highest = group.template fold<KeepingGreatest>(call.columns);
    Floats factors[kRowsAbreast<V>];
    for (int row = 0; row < group.count; ++row) {
      factors[row] = Floats(1.0F) /
                     exponentiateRow<V>(group.rows[row], resultOf(row), call.columns, highest[row]);
    }
    for (int row = 0; row < group.count; ++row) {
      forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
        std::byte* address = resultOf(row) + column * kLaneBytes;
        V::store(address, V::loadFloats(address, count) * factors[row], count);
      });
    }
  });
}

template <class V>
[[gnu::flatten]] void softmaxOfColumns(const SoftmaxCall& __restrict call) {
  using Floats = typename V::Floats;
  forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
    const std::byte* input = call.input.data + column * kLaneBytes;
    std::byte* result = call.result.data + column * kLaneBytes;
    Floats highest(KeepingGreatest::kStart);
    for (int64_t row = 0; row < call.rows; ++row) {
      highest = greater(V::loadFloats(input + row * call.input.pitch, count), highest);
    }
    Floats sum(0.0F);
    for (int64_t row = 0; row < call.rows; ++row) {
      const Floats term =
          exponential(V::loadFloats(input + row * call.input.pitch, count) - highest);
      V::store(result + row * call.result.pitch, term, count);
      sum = sum + term;
    }
    const Floats factor = Floats(1.0F) / sum;
    for (int64_t row = 0; row < call.rows; ++row) {
      std::byte* address = result + row * call.result.pitch;
      V::store(address, V::loadFloats(address, count) * factor, count);
    }
  });
}

/// Each pass goes over all the rows, so that one row's work hides the latency of another's fold.
template <class V>
[[gnu::flatten]] void exponentiateScores(const ScoreCall& __restrict call) {
  using Floats = typename V::Floats;
  const Floats scale(call.scale);
  for (int64_t row = 0; row < call.rows; ++row) {
    std::byte* scores = call.scores.data + row * call.scores.pitch;
    const std::byte* mask = call.mask.data + row * call.mask.pitch;
    const Floats repeated(read<float>(mask));
    Partials<V, KeepingGreatest> highest;
    forEachVector<V>(0, call.columns, [&](int index, int64_t column, int64_t count) {
      const int64_t at = column * kLaneBytes;
      const Floats score =
          multiplyAdd(V::loadFloats(scores + at, count), scale,
                      call.maskRepeats ? repeated : V::loadFloats(mask + at, count));
      V::store(scores + at, score, count);
      highest.add(index, score, count);
    });
    call.factors[row] = greater(highest.total(), Floats(-__FLT_MAX__)).lanes[0];
  }
  for (int64_t row = 0; row < call.rows; ++row) {
    std::byte* scores = call.scores.data + row * call.scores.pitch;
    call.factors[row] =
        exponentiateRow<V>(scores, scores, call.columns, Floats(call.factors[row])).lanes[0];
  }
  forEachStep<V::kLanes>(call.rows, [&](int64_t row, int64_t count) {
    auto* sums = reinterpret_cast<std::byte*>(call.factors + row);
    V::store(sums, Floats(1.0F) / greater(Floats(1.0F), V::loadFloats(sums, count)), count);
  });
}

template <class V>
[[gnu::flatten]] void norm(const NormCall& __restrict call) {
  using Floats = typename V::Floats;
  using EachRow = Abreast<Floats, kRowsAbreast<V>>;
  const EachRow length(static_cast<float>(call.columns));
  forEachRowGroup<V>(call.input, call.rows, [&](const RowGroup<V>& group) {
    const EachRow means =
        call.subtractsMean ? group.template fold<Adding>(call.columns) / length : EachRow(0.0F);
    Partials<V, Adding> squares[kRowsAbreast<V>];
    group.scan(0, call.columns, [&](int row, int index, int64_t, int64_t count, Floats x) {
      const Floats deviation = padded<V>(x - means[row], count, 0);
      Floats& sum = squares[row].vectors.parts[index];
      sum = multiplyAdd(deviation, deviation, sum);
    });
    const EachRow factors =
        EachRow(1.0F) / squareRoot(group.totalsOf(squares) / length + EachRow(call.epsilon));
    std::byte* result = call.result.data + group.first * call.result.pitch;
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      const int64_t at = column * kLaneBytes;
      const Floats scale = V::loadFloats(call.scales + at, count);
      const Floats bias = V::loadFloats(call.biases + at, count);
      QUENCH_UNROLL
      for (int row = 0; row < kRowsAbreast<V>; ++row) {
        if (row < group.count) {
          const Floats deviation = V::loadFloats(group.rows[row] + at, count) - means[row];
          V::store(result + row * call.result.pitch + at,
                   multiplyAdd(deviation * factors[row], scale, bias), count);
        }
      }
    });
  });
}

/// A maximum comes with a factor of one.
template <class V, class Fold>
[[gnu::flatten]] void reduceRows(const PoolCall& __restrict call) {
  forEachRowGroup<V>(call.input, call.pixels, [&](const RowGroup<V>& group) {
    Partials<V, Fold> partials[kRowsAbreast<V>];
    for (int64_t row = 0; row < call.rows; ++row) {
      group.scan(row * call.rowStep, call.columns,
                 [&](int pixel, int index, int64_t, int64_t count, auto x) {
                   partials[pixel].add(index, x, count);
                 });
    }
    const auto totals = group.totalsOf(partials);
    for (int pixel = 0; pixel < group.count; ++pixel) {
      write<float>(call.result.data + (group.first + pixel) * call.result.pitch,
                   totals[pixel].lanes[0] / call.factor);
    }
  });
}

/// Finds the best number, and then the first position that has it. The positions of NaNs are marked
/// so that they come before all others, or after.
template <class V>
[[gnu::flatten]] void findBest(const BestCall& __restrict call) {
  using Floats = typename V::Floats;
  const Floats sign(call.largest ? 1.0F : -1.0F);
  const Floats mark = sign * Floats(static_cast<float>(kMaxBestColumns));
  forEachRowGroup<V>(call.input, call.rows, [&](const RowGroup<V>& group) {
    const auto best = group.template fold<KeepingGreatest>(
        call.columns, [&](int, int64_t, Floats x) { return x * sign; });
    const auto marked =
        group.template fold<KeepingLeast>(call.columns, [&](int row, int64_t column, Floats x) {
          const Floats positions = laneNumbers<V>() + Floats(static_cast<float>(column));
          const Floats ifNumber =
              ifLess(x * sign, best[row], Floats(KeepingLeast::kStart), positions);
          return ifLess(lesser(Floats(0.0F), x), Floats(1.0F), ifNumber, positions - mark);
        });
    for (int row = 0; row < group.count; ++row) {
      const int64_t position = static_cast<int64_t>(marked[row].lanes[0]) & (kMaxBestColumns - 1);
      write(call.positions.data + (group.first + row) * call.positions.pitch, position);
      write(call.values.data + (group.first + row) * call.values.pitch,
            read<float>(group.rows[row] + position * kLaneBytes));
    }
  });
}

}  // namespace
}  // namespace quench::kernels
