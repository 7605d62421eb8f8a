#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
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

bool picksRows(mlir::Operation* op) {
  auto gather = mlir::dyn_cast<nn::GatherOp>(op);
  return gather && gather.spec().axis == 0;
}

/// A quantized table stays integers, and only the rows that a gather picks are dequantized.
void dequantizeRows(nn::DequantizeOp table, mlir::Operation* gather,
                    mlir::PatternRewriter& rewriter) {
  rewriter.setInsertionPoint(gather);
  const auto emit = [&](const ops::Op& spec, mlir::ValueRange operands) {
    return nn::emit(rewriter, nn::withoutTensorName(gather->getLoc()), spec, operands);
  };
  const auto pick = [&](mlir::Value rows) {
    return emit(ops::Gather{}, {rows, gather->getOperand(1)});
  };
  const mlir::Value integers = pick(table.getInput());
  if (nn::shapeOf(table.getScale()).empty() || table.spec().axis != 0) {
    const int64_t added = std::ssize(nn::shapeOf(integers)) - std::ssize(nn::shapeOf(table));
    const ops::Dequantize spec{nn::shapeOf(table.getScale()).empty() ? 0
                                                                     : table.spec().axis + added};
    (void)nn::replace(rewriter, gather, spec, {integers, table.getScale(), table.getZeroPoint()});
    return;
  }
  ops::Shape column(nn::shapeOf(table).size(), 1);
  column[0] = nn::shapeOf(table)[0];
  const auto floats = [&](mlir::Value value) { return emit(ops::Cast{}, value); };
  const auto perRow = [&](mlir::Value vector) { return pick(emit(ops::Reshape{column}, vector)); };
  const mlir::Value centred = emit(ops::Binary{ops::BinaryKind::sub},
                                   {floats(integers), perRow(floats(table.getZeroPoint()))});
  (void)nn::replace(rewriter, gather, ops::Binary{ops::BinaryKind::mul},
                    {centred, perRow(table.getScale())});
}

mlir::LogicalResult expand(nn::DequantizeOp op, mlir::PatternRewriter& rewriter) {
  if (!llvm::all_of(op->getOperands(), nn::constantOf)) {
    return mlir::failure();
  }
  // Floats hold the differences of integers of up to 16 bits exactly.
  if (const auto gather = llvm::find_if(op->getUsers(), picksRows);
      gather != op->user_end() && ops::byteWidth(nn::typeOf(op.getInput()).element) <= 2) {
    dequantizeRows(op, *gather, rewriter);
    return mlir::success();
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
