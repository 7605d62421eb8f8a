// The loops over a strided result and up to two strided inputs, as matrices for microkernels.
#pragma once

#include <array>

#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {

/// In bytes: for the result, and then for each input.
using Offsets = std::array<int64_t, 3>;

struct Loop {
  int64_t count = 1;
  Offsets steps{};
};

using Loops = InlineVector<Loop, ops::kMaxRank>;

/// One loop for each of the first `rank` axes of the result, to which the inputs broadcast.
Loops loopsOver(const Operand& result, const Operand& left, const Operand& right, size_t rank);

/// Drops the loops of one turn, and joins neighbours that together step evenly.
Loops simplify(const Loops& loops);

/// Removes loop `index` from the list.
Loop take(Loops& loops, size_t index);

struct LoopNest {
  Loops outer;
  Loop rows;
  Loop columns;

  int64_t rowCount() const;

  /// Calls `visit(offsets, row count, column count)` on the matrices that make up one part.
  template <class Visitor>
  void forEachMatrix(int part, int parts, Visitor visit) const {
    // A few long rows are shared out along their length instead, in whole cache lines.
    const int64_t total = rowCount();
    const bool byColumns = total < kCacheLine && columns.count > total * kCacheLine;
    const Range across =
        byColumns ? shareOf(columns.count, part, parts, kCacheLine) : Range{0, columns.count};
    const Range down = byColumns ? Range{0, total} : shareOf(total, part, parts);
    if (across.size() > 0) {
      forEachBand(down, rows.count, rows.count, [&](int64_t matrix, Range band) {
        visit(offsetsOf(matrix, band.begin, across.begin), band.size(), across.size());
      });
    }
  }

  Offsets offsetsOf(int64_t matrix, int64_t row, int64_t column) const;
};

}  // namespace quench::kernels::tuned
