#include "ir/constants.h"
#include "ir/weight_storage.h"
#include "quantization/passes.h"
#include "transforms/passes.h"

namespace quench::quantization {

#define GEN_PASS_DEF_EXPANDWEIGHTS
#include "quantization/passes.h.inc"

namespace {

/// The scale of each position along the first axis, or none if the scales lie along another.
std::vector<float> outputScalesOf(nn::DequantizeOp op) {
  const std::span<const float> scales = nn::constantOf(op.getScale())->as<float>();
  if (scales.size() == 1) {
    return std::vector(nn::shapeOf(op)[0].value(), scales[0]);
  }
  return op.spec().axis == 0 ? std::vector(scales.begin(), scales.end()) : std::vector<float>();
}

mlir::LogicalResult expand(nn::DequantizeOp op, mlir::PatternRewriter& rewriter) {
  if (!llvm::all_of(op->getOperands(), nn::constantOf)) {
    return mlir::failure();
  }
  const auto weights = llvm::find_if(op->getUses(), [](mlir::OpOperand& use) {
    return use.getOperandNumber() == 1 && mlir::isa<nn::CoreOp>(use.getOwner()) &&
           ops::hasWeights(nn::specOf(use.getOwner()));
  });
  if (weights == op->use_end()) {
    return transforms::foldOp(op, rewriter);
  }
  mlir::Operation* user = weights->getOwner();
  const std::vector<float> scales = outputScalesOf(op);
  const mlir::Attribute group = op.getInput().getDefiningOp()->getAttr(nn::kWeightGroupAttribute);
  if (failed(transforms::foldOp(op, rewriter))) {
    return mlir::failure();
  }
  mlir::Operation* constant = user->getOperand(1).getDefiningOp();
  if (!scales.empty()) {
    constant->setAttr(nn::kWeightScalesAttribute, rewriter.getDenseF32ArrayAttr(scales));
    if (group) {
      constant->setAttr(nn::kWeightGroupAttribute, group);
    }
  }
  return mlir::success();
}

struct ExpandWeightsPass : impl::ExpandWeightsBase<ExpandWeightsPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(expand);
    transforms::simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::quantization
