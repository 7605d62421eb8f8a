#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/integer_plan.h"
#include "quantization/passes.h"
#include "transforms/passes.h"

namespace quench::quantization {

#define GEN_PASS_DEF_CHANNELOPSTOCONV
#include "quantization/passes.h.inc"

namespace {

/// Puts a depthwise convolution that changes nothing before the op, for the op to fold into.
void insertIdentityConv(nn::BinaryOp op, int64_t channels) {
  mlir::OpBuilder builder(op);
  const mlir::Location location = nn::withoutTensorName(op.getLoc());
  const mlir::Value ones = nn::constant(
      builder, location, ops::Tensor::of({channels, 1, 1, 1}, std::vector(channels, 1.0F)));
  const mlir::Value zeros = nn::constant(builder, location, {ops::ElementType::f32, {channels}});
  op.getLeftMutable().set(nn::emit(builder, location, ops::Conv{ops::Window::dense(2), channels},
                                   {op.getLeft(), ones, zeros}));
}

struct ChannelOpsToConvPass : impl::ChannelOpsToConvBase<ChannelOpsToConvPass> {
  void runOnOperation() override {
    const IntegerPlan plan(getOperation());
    llvm::DenseSet<mlir::Value> folding;
    for (nn::BinaryOp op : getOperation().getOps<nn::BinaryOp>()) {
      const ops::Shape shape = nn::shapeOf(op.getLeft());
      if (plan.formOf(op) != nn::IntegerForm::rescaled || shape.size() != 4 ||
          !shape[3].isConstant() || op.getType() != op.getLeft().getType() ||
          !transforms::perChannelConstant(op.getRight(), shape[3].value())) {
        continue;
      }
      if (!folding.contains(op.getLeft()) || !op.getLeft().hasOneUse()) {
        insertIdentityConv(op, shape[3].value());
      }
      folding.insert(op);
    }
    mlir::RewritePatternSet patterns(&getContext());
    transforms::addWeightFoldingPatterns(patterns);
    transforms::simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::quantization
