// Softmax, norms and reductions along rows. Softmax is built around the multipliers, which compute
// its exponentials, and the others around loads.
#pragma once

#include "kernels/elementary.h"
#include "kernels/microkernels/rows.h"
#include "kernels/vector/lanes.h"

namespace quench::kernels {
namespace {

/// Stores `exp(x - highest)` for a group of rows, perhaps in place, and gives their sums.
template <class V>
inline EachRow<V> exponentiate(const RowGroup<V>& group, Destination result, int64_t columns,
                               const EachRow<V>& highest) {
  Partials<V, Adding> sums[kRowsAbreast<V>];
  forEachVector<V>(columns, [&](int index, int64_t column, int64_t count) {
    const EachRow<V> terms = exponential(group.load(column, count) - highest);
    group.store(result, column, count, terms);
    addTo(sums, index, terms, count);
  });
  return totalsOf(sums);
}

template <class V>
[[gnu::flatten]] void softmaxOfRows(const SoftmaxCall& __restrict call) {
  forEachRowGroup<V>(call.input, call.rows, [&](const RowGroup<V>& group) {
    const EachRow<V> highest = group.template fold<KeepingGreatest>(call.columns);
    const EachRow<V> factors =
        EachRow<V>(1.0F) / exponentiate<V>(group, call.result, call.columns, highest);
    const RowGroup<V> terms{{call.result.data, call.result.pitch}, group.first, group.count};
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      group.store(call.result, column, count, terms.load(column, count) * factors);
    });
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

/// Scales and masks a group of scores in place, and gives the greatest of each row.
template <class V, class MaskOf>
inline EachRow<V> maskScores(const ScoreCall& call, const RowGroup<V>& group, MaskOf maskOf) {
  const EachRow<V> scale(call.scale);
  return group.template fold<KeepingGreatest>(
      call.columns, [&](int64_t column, int64_t count, const EachRow<V>& products) {
        const EachRow<V> scores = multiplyAdd(products, scale, maskOf(column, count));
        group.store(call.scores, column, count, scores);
        return scores;
      });
}

template <class V>
[[gnu::flatten]] void exponentiateScores(const ScoreCall& __restrict call) {
  const EachRow<V> one(1.0F);
  forEachRowGroup<V>(
      {call.scores.data, call.scores.pitch}, call.rows, [&](const RowGroup<V>& group) {
        const RowGroup<V> mask{call.mask, group.first, group.count};
        const EachRow<V> repeated = EachRow<V>::each(
            [&](int row) { return typename V::Floats(read<float>(mask.at(row))); });
        const EachRow<V> highest =
            call.maskRepeats ? maskScores(call, group, [&](int64_t, int64_t) { return repeated; })
                             : maskScores(call, group, [&](int64_t column, int64_t count) {
                                 return mask.load(column, count);
                               });
        const EachRow<V> sums = exponentiate<V>(group, call.scores, call.columns,
                                                greater(highest, EachRow<V>(-__FLT_MAX__)));
        group.store({reinterpret_cast<std::byte*>(call.factors), kLaneBytes}, 0, 1,
                    one / greater(one, sums));
      });
}

template <class V>
[[gnu::flatten]] void norm(const NormCall& __restrict call) {
  const EachRow<V> length(static_cast<float>(call.columns));
  forEachRowGroup<V>(call.input, call.rows, [&](const RowGroup<V>& group) {
    const EachRow<V> means =
        call.subtractsMean ? group.template fold<Adding>(call.columns) / length : EachRow<V>(0.0F);
    Partials<V, Adding> squares[kRowsAbreast<V>];
    forEachVector<V>(call.columns, [&](int index, int64_t column, int64_t count) {
      const EachRow<V> deviations = group.load(column, count) - means;
      QUENCH_UNROLL
      for (int row = 0; row < kRowsAbreast<V>; ++row) {
        const auto deviation = padded<V>(deviations[row], count, 0);
        auto& sum = squares[row].vectors.parts[index];
        sum = multiplyAdd(deviation, deviation, sum);
      }
    });
    const EachRow<V> factors =
        EachRow<V>(1.0F) / squareRoot(totalsOf(squares) / length + EachRow<V>(call.epsilon));
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      const auto shared = [&](const std::byte* row) {
        const auto vector = V::loadFloats(row + column * kLaneBytes, count);
        return EachRow<V>::each([&](int) { return vector; });
      };
      const EachRow<V> normal = (group.load(column, count) - means) * factors;
      group.store(call.result, column, count,
                  multiplyAdd(normal, shared(call.scales), shared(call.biases)));
    });
  });
}

/// A maximum comes with a factor of one.
template <class V, class Fold>
[[gnu::flatten]] void reduceRows(const PoolCall& __restrict call) {
  forEachRowGroup<V>(call.input, call.pixels, [&](const RowGroup<V>& group) {
    Partials<V, Fold> partials[kRowsAbreast<V>];
    for (int64_t row = 0; row < call.rows; ++row) {
      const RowGroup<V> part{
          {call.input.data + row * call.rowStep, call.input.pitch}, group.first, group.count};
      forEachVector<V>(call.columns, [&](int index, int64_t column, int64_t count) {
        addTo(partials, index, part.load(column, count), count);
      });
    }
    group.store(call.result, 0, 1, totalsOf(partials) / EachRow<V>(call.factor));
  });
}

/// Finds the best number, and then the first position that has it. The positions of NaNs are marked
/// so that they come before all others, or after.
template <class V>
[[gnu::flatten]] void findBest(const BestCall& __restrict call) {
  using Floats = typename V::Floats;
  const EachRow<V> sign(call.largest ? 1.0F : -1.0F);
  const EachRow<V> mark = sign * EachRow<V>(static_cast<float>(kMaxBestColumns));
  forEachRowGroup<V>(call.input, call.rows, [&](const RowGroup<V>& group) {
    const EachRow<V> best = group.template fold<KeepingGreatest>(
        call.columns, [&](int64_t, int64_t, const EachRow<V>& x) { return x * sign; });
    const EachRow<V> marked = group.template fold<KeepingLeast>(
        call.columns, [&](int64_t column, int64_t, const EachRow<V>& x) {
          const EachRow<V> positions = EachRow<V>::each(
              [&](int) { return laneNumbers<V>() + Floats(static_cast<float>(column)); });
          const EachRow<V> ifNumber =
              ifLess(x * sign, best, EachRow<V>(KeepingLeast::kStart), positions);
          return ifLess(lesser(EachRow<V>(0.0F), x), EachRow<V>(1.0F), ifNumber, positions - mark);
        });
    for (int row = 0; row < group.count; ++row) {
      const int64_t position = static_cast<int64_t>(marked[row].lanes[0]) & (kMaxBestColumns - 1);
      write(call.positions.data + (group.first + row) * call.positions.pitch, position);
      write(call.values.data + (group.first + row) * call.values.pitch,
            read<float>(group.at(row) + position * kLaneBytes));
    }
  });
}

}  // namespace
}  // namespace quench::kernels
