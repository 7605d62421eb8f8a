// Runs the elementwise ops of a task on its results' matrix, a small tile at a time. What goes from
// one op to the next stays in registers or in the first-level cache.
#pragma once

#include "kernels/tuned/loop_nest.h"
#include "kernels/tuned/passes.h"

namespace quench::kernels::tuned {

class Chain {
 public:
  /// The task's own kernel computes the first `given` stages.
  Chain(Stages stages, size_t given);

  int64_t passCount() const { return std::ssize(passes_.list); }
  /// The first of the most trailing axes that every operand can take as one.
  size_t firstJoinableAxis(Operands operands) const;
  /// The axes from `firstColumnAxis` on are the matrix's columns. Gives the bytes of scratch.
  int64_t bind(Operands operands, size_t firstColumnAxis);
  /// `given` is at the first of these rows and columns.
  void apply(const Call& call, std::byte* scratch, Source given, Range rows, Range columns) const;

 private:
  struct Tile {
    const Call& call;
    std::byte* scratch;
    Source given;
    Range rows;
    Range columns;
    /// How far the tile is into what was given, in bytes down and in columns across.
    int64_t givenOffset;
    int64_t givenColumns;
  };

  void bind(Access& access, const Operand& operand, const Operand& result, size_t firstColumnAxis);
  void run(const Pass& pass, const Tile& tile) const;
  Destination locate(const Access& access, const Tile& tile) const;
  void runJoined(const Pass& pass, MapCall& map, std::byte* scratch) const;

  Passes passes_;
  int64_t tileElements_ = 0;
  int64_t slotBytes_ = 0;
  /// From any multiple of this many rows to the next, every operand has one pitch. 0 for all rows.
  int64_t evenRows_ = 0;
  /// How many short rows to take as one where they meet a row that repeats, or 0.
  int64_t joinedRows_ = 0;
  /// By operand: the loops over its rows.
  std::vector<Loops> rowLoops_;
};

}  // namespace quench::kernels::tuned
