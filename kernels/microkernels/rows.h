// The microkernels that work along rows of f32.
#pragma once

#include "kernels/microkernels/reductions.h"

namespace quench::kernels {

struct SoftmaxCall {
  Source input;
  Destination result;
  int64_t rows;
  int64_t columns;
};

/// The layer or RMS norm of each row.
struct NormCall {
  Source input;
  Destination result;
  int64_t rows;
  int64_t columns;
  /// One f32 for each column.
  const std::byte* scales;
  const std::byte* biases;
  float epsilon;
  bool subtractsMean;
};

/// Turns the products of queries and keys into attention's exponentials, in place.
struct ScoreCall {
  Destination scores;
  int64_t rows;
  int64_t columns;
  float scale;
  Source mask;
  /// Whether the one element of a row of the mask stands for all its columns.
  bool maskRepeats;
  /// Gets, for each row, what its weighted sum of values is to be multiplied by.
  float* factors;
};

/// Positions are counted in f32, with room for a mark.
inline constexpr int64_t kMaxBestColumns = int64_t{1} << 23;

/// The best element of each row and its position as i64, as `top_k` has them.
struct BestCall {
  Source input;
  int64_t rows;
  int64_t columns;
  bool largest;
  Destination values;
  Destination positions;
};

struct RowKernels {
  /// For long rows, whose sums are interleaved.
  void (*softmaxOfRows)(const SoftmaxCall&);
  /// Adds in ascending order.
  void (*softmaxOfColumns)(const SoftmaxCall&);
  void (*norm)(const NormCall&);
  void (*exponentiateScores)(const ScoreCall&);
  /// These two take windows of one channel, whose columns are neighbours.
  void (*sumOfRows)(const PoolCall&);
  void (*maximumOfRows)(const PoolCall&);
  void (*findBest)(const BestCall&);
};

template <InstructionSet>
void installRows(RowKernels& table);

}  // namespace quench::kernels
