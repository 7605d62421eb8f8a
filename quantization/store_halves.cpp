#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "ir/weight_storage.h"
#include "quantization/halves.h"
#include "quantization/passes.h"
#include "quantization/requests.h"

namespace quench::quantization {

#define GEN_PASS_DEF_STOREHALVES
#include "quantization/passes.h.inc"

namespace {

using ops::ElementType;

bool isF32(mlir::Value value) { return nn::typeOf(value).element == ElementType::f32; }

/// A constant with the weights rounded, or the same one if f16 does not suit them.
mlir::Value roundWeights(mlir::Value weights) {
  const std::optional<ops::TensorView> values = nn::constantOf(weights);
  std::optional<ops::Tensor> rounded = values ? roundThroughHalves(*values) : std::nullopt;
  if (!rounded) {
    return weights;
  }
  mlir::OpBuilder builder(weights.getDefiningOp());
  const mlir::Value constant = nn::constant(builder, weights.getLoc(), *std::move(rounded));
  constant.getDefiningOp()->setAttr(nn::kWeightHalvesAttribute, builder.getUnitAttr());
  return constant;
}

bool fitsHalves(mlir::Value activation) {
  const std::optional<Range> range = rangeOf(activation, RangeKind::wide);
  return range && suitsHalves(std::max(-range->low, range->high));
}

/// Makes each of the uses read f16. Data movement that serves only those moves halves itself, so
/// that the cast comes right after the op that computes the values, and can be fused with it.
void narrowUses(mlir::func::FuncOp function, llvm::DenseSet<mlir::OpOperand*> uses) {
  const auto isNarrow = [&](mlir::OpOperand& use) { return uses.contains(&use); };
  const auto all = llvm::to_vector(function.getOps<nn::CoreOp>());
  for (const nn::CoreOp op : llvm::reverse(all)) {
    const bool moves = mlir::isa<nn::ReshapeOp, nn::TransposeOp, nn::SliceOp, nn::ConcatOp,
                                 nn::PadOp, nn::BroadcastOp>(*op);
    if (!moves || op->use_empty() || !llvm::all_of(op->getUses(), isNarrow)) {
      continue;
    }
    mlir::Value result = op->getResult(0);
    result.setType(nn::toMlir(op->getContext(), {ElementType::f16, nn::shapeOf(result)}));
    for (mlir::OpOperand& use : op->getOpOperands()) {
      uses.insert(&use);
    }
  }
  llvm::DenseMap<mlir::Value, mlir::Value> casts;
  mlir::OpBuilder builder(function.getContext());
  for (const nn::CoreOp op : all) {
    for (mlir::OpOperand& use : llvm::make_filter_range(op->getOpOperands(), isNarrow)) {
      const mlir::Value wide = use.get();
      if (!isF32(wide)) {
        continue;
      }
      mlir::Value& cast = casts[wide];
      if (!cast) {
        builder.setInsertionPointAfterValue(wide);
        const bool isNamed = !nn::nodeNameOf(wide.getLoc()).empty();
        cast = nn::emit(builder, nn::withoutTensorName(isNamed ? wide.getLoc() : op->getLoc()),
                        ops::Cast{ElementType::f16}, wide);
      }
      use.set(cast);
    }
  }
}

struct StoreHalvesPass : impl::StoreHalvesBase<StoreHalvesPass> {
  void runOnOperation() override {
    llvm::DenseMap<mlir::Value, mlir::Value> rounded;
    llvm::DenseSet<mlir::OpOperand*> inputs;
    for (const nn::CoreOp op : getOperation().getOps<nn::CoreOp>()) {
      if (precisionOf(op) != Precision::f16 || !ops::hasWeights(nn::specOf(op)) ||
          !isF32(op->getOperand(0))) {
        continue;
      }
      mlir::Value& weights = rounded[op->getOperand(1)];
      weights = weights ? weights : roundWeights(op->getOperand(1));
      op->setOperand(1, weights);
      if (fitsHalves(op->getOperand(0))) {
        inputs.insert(&op->getOpOperand(0));
      }
    }
    for (const mlir::Value original : llvm::make_first_range(rounded)) {
      if (original.use_empty()) {
        original.getDefiningOp()->erase();
      }
    }
    nn::releaseDeadBlobs(getOperation()->getParentOp());
    narrowUses(getOperation(), std::move(inputs));
  }
};

}  // namespace
}  // namespace quench::quantization
