// The microkernels of attention and the recurrent cells, all in f32.
#pragma once

#include "kernels/microkernels/common.h"
#include "ops/op.h"

namespace quench::kernels {

/// The right matrix of a small product lies in panels of this many columns, as the widest tile has.
inline constexpr int64_t kSmallPanelColumns = 64;
/// The rows of a small product's tile.
inline constexpr int kSmallTileRows = 6;

/// A product of matrices that are in cache. Each sum is one chain in ascending order.
struct SmallProductCall {
  Source left;
  /// The first panel. Its rows are padded to whole blocks.
  Source right;
  int64_t panelStep;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  /// What each column's sums start from, padded likewise, or null for zero.
  const std::byte* bias;
  /// What each row's sums are multiplied by, or null.
  const float* factors;
  Destination result;
};

/// `isActivation` holds for the kind.
struct CellFunction {
  ops::UnaryKind kind;
  float alpha;
  float beta;
};

/// What follows the products in one step of ops::Recurrent, with a row for each entry of the batch.
struct CellCall {
  CellFunction gate;
  CellFunction candidate;
  CellFunction output;
  float clip;
  bool linearBeforeReset;
  bool coupled;
  int64_t rows;
  int64_t units;
  Source input;
  /// The product of the hidden state and the weights, in which each gate takes `gateStep`.
  Source recurrence;
  int64_t gateStep;
  /// Null if there are none.
  const std::byte* peepholes;
  /// The hidden state and the cell state.
  Source states[2];
  Destination results[2];
};

struct SequenceKernels {
  void (*multiplySmall)(const SmallProductCall&);
  void (*rnnStep)(const CellCall&);
  /// For a `gru` that resets before the candidate's weights. It gives the reset gate, and in the
  /// place of the next hidden state that gate's product with the last one.
  void (*gruReset)(const CellCall&);
  void (*gruStep)(const CellCall&);
  void (*lstmStep)(const CellCall&);
};

template <InstructionSet>
void installSequences(SequenceKernels& table);

}  // namespace quench::kernels
