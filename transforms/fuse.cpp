// A fused group stays a run of ordinary ops, marked as belonging together. Every intermediate
// result and rounding is still there for the simulator, and the runtime applies the later ops to
// each tile of the first while that tile is in the cache.
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_FUSE
#include "transforms/passes.h.inc"

namespace {

/// The op that can overwrite the result of `op` as it is produced, if there is one.
mlir::Operation* epilogueOf(mlir::Operation* op) {
  if (op->use_empty() || !llvm::all_equal(op->getUsers())) {
    return nullptr;
  }
  mlir::Operation* user = *op->user_begin();
  const bool fits = mlir::isa<nn::CoreOp>(user) && ops::isElementwise(nn::specOf(user)) &&
                    user->getResultTypes()[0] == op->getResultTypes()[0] &&
                    !user->hasAttr(nn::kFusedAttribute);
  return fits ? user : nullptr;
}

struct FusePass : impl::FuseBase<FusePass> {
  void runOnOperation() override {
    // Going backwards gives a sum of two convolutions to the later one, which then need not move.
    const auto ops = llvm::to_vector(getOperation().getOps<nn::CoreOp>());
    for (nn::CoreOp anchor : llvm::reverse(ops)) {
      if (!ops::hasWeights(nn::specOf(anchor))) {
        continue;
      }
      llvm::SmallVector<mlir::Operation*> group{anchor};
      while (mlir::Operation* next = epilogueOf(group.back())) {
        next->setAttr(nn::kFusedAttribute, mlir::UnitAttr::get(&getContext()));
        group.push_back(next);
      }
      // Only the group reads these results, so they can wait until its last op has all it needs.
      for (mlir::Operation* member : llvm::drop_end(group)) {
        member->moveBefore(group.back());
      }
    }
  }
};

}  // namespace
}  // namespace quench::transforms
