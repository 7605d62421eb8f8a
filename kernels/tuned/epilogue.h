// The elementwise ops that follow a product in a fused group. A leading clamp costs nothing, as it
// joins the store from registers. The rest are passes over each tile while that is still in cache.
#pragma once

#include <vector>

#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {

class Epilogue {
 public:
  /// `rescale` is the product's, or null.
  Epilogue(const ops::Rescale* rescale, Stages stages);

  /// How the product is to store its result.
  const Finish& finish() const { return finish_; }
  /// The position of the product's result among the task's operands.
  size_t resultIndex() const { return resultIndex_; }

  void bind(Operands operands);
  /// Runs the passes on a tile of the result's matrix.
  void apply(const Call& call, Range rows, Range columns) const;

 private:
  /// Where a tile of an operand is, in bytes for each row and column before it.
  struct Position {
    size_t operand = 0;
    int64_t rowStep = 0;
    int64_t columnStep = 0;
  };
  struct Pass {
    const Stage* stage;
    size_t firstOperand;
    Position inputs[2] = {};
    Position result = {};
    /// Whether whole rows of all its operands run on into one another.
    bool isFlat = false;
  };

  Finish finish_;
  size_t resultIndex_;
  int64_t columns_ = 0;
  std::vector<Pass> passes_;
};

}  // namespace quench::kernels::tuned
