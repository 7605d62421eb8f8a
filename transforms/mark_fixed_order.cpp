// docs/arithmetic.md says why a float op upstream of a rounding to integers may not be reordered.
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_MARKFIXEDORDER
#include "transforms/passes.h.inc"

namespace {

struct MarkFixedOrderPass : impl::MarkFixedOrderBase<MarkFixedOrderPass> {
  void runOnOperation() override {
    llvm::DenseSet<mlir::Operation*> upstream;
    const auto isUpstream = [&](mlir::Operation* op) { return upstream.contains(op); };
    const auto isFloat = [](mlir::Value value) { return ops::isFloat(nn::typeOf(value).element); };
    const auto ops = llvm::to_vector(getOperation().getOps<nn::CoreOp>());
    for (nn::CoreOp op : llvm::reverse(ops)) {
      const bool rounds = mlir::isa<nn::QuantizeOp, nn::CastOp>(*op) &&
                          isFloat(op->getOperand(0)) && !isFloat(op->getResult(0));
      if (rounds || llvm::any_of(op->getUsers(), isUpstream)) {
        upstream.insert(op);
        if (llvm::any_of(op.getDataOperands(), isFloat)) {
          op->setAttr(nn::kFixedOrderAttribute, mlir::UnitAttr::get(&getContext()));
        }
      }
    }
  }
};

}  // namespace
}  // namespace quench::transforms
