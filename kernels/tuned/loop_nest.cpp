#include "kernels/tuned/loop_nest.h"

namespace quench::kernels::tuned {

Loops loopsOver(const Operand& result, const Operand& left, const Operand& right, size_t rank) {
  const std::array steps{result.steps(), left.steps(), right.steps()};
  Loops loops;
  for (size_t axis = 0; axis < rank; ++axis) {
    loops.push_back({result.shape[axis], {steps[0][axis], steps[1][axis], steps[2][axis]}});
  }
  return loops;
}

Loops simplify(const Loops& loops) {
  Loops simplified;
  for (const Loop& loop : loops) {
    if (loop.count == 1) {
      continue;
    }
    const auto continues = [&](int64_t outer, int64_t inner) {
      return outer == inner * loop.count;
    };
    if (!simplified.empty() && std::ranges::equal(simplified.back().steps, loop.steps, continues)) {
      simplified.back() = {simplified.back().count * loop.count, loop.steps};
    } else {
      simplified.push_back(loop);
    }
  }
  return simplified;
}

Loop take(Loops& loops, size_t index) {
  const Loop loop = loops[index];
  loops.erase(index);
  return loop;
}

int64_t LoopNest::rowCount() const {
  int64_t count = rows.count;
  for (const Loop& loop : outer) {
    count *= loop.count;
  }
  return count;
}

Offsets LoopNest::offsetsOf(int64_t matrix, int64_t row, int64_t column) const {
  Offsets offsets{};
  const auto move = [&](const Loop& loop, int64_t turns) {
    for (size_t tensor = 0; tensor < offsets.size(); ++tensor) {
      offsets[tensor] += turns * loop.steps[tensor];
    }
  };
  move(columns, column);
  move(rows, row);
  for (size_t index = outer.size(); index-- > 0; matrix /= outer[index].count) {
    move(outer[index], matrix % outer[index].count);
  }
  return offsets;
}

}  // namespace quench::kernels::tuned
