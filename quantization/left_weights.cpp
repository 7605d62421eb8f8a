#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/passes.h"
#include "transforms/passes.h"

namespace quench::quantization {

#define GEN_PASS_DEF_LEFTWEIGHTSTOLINEAR
#include "quantization/passes.h.inc"

namespace {

/// `W · x` is the transpose of `xᵀ · Wᵀ`.
mlir::LogicalResult toLinear(nn::MatMulOp op, mlir::PatternRewriter& rewriter) {
  const std::optional<ops::TensorView> left = nn::constantOf(op->getOperand(0));
  if (!left || left->element != ops::ElementType::f32 || left->size() == 0) {
    return mlir::failure();
  }
  const size_t rank = left->rank();
  const ops::Extents matrix{left->shape[rank - 2], left->shape[rank - 1]};
  if (left->size() != ops::elementCount(matrix)) {
    return mlir::failure();
  }
  ops::Ints swap = ops::identityPermutation(rank);
  std::swap(swap[rank - 2], swap[rank - 1]);
  ops::Tensor weights(*left);
  weights.reshape(matrix);
  const mlir::Location location = nn::withoutTensorName(op.getLoc());
  const mlir::Value product =
      nn::emit(rewriter, location, ops::Linear{},
               {nn::emit(rewriter, location, ops::Transpose{swap}, op->getOperand(1)),
                nn::constant(rewriter, location, std::move(weights)),
                nn::constant(rewriter, location, {ops::ElementType::f32, {matrix[0]}})});
  return nn::replace(rewriter, op, ops::Transpose{swap}, product);
}

struct LeftWeightsToLinearPass : impl::LeftWeightsToLinearBase<LeftWeightsToLinearPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(toLinear);
    transforms::simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::quantization
