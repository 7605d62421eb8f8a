#include "transforms/name_results.h"

#include "llvm/ADT/StringMap.h"

#include "ir/origin.h"

namespace quench::transforms {
namespace {

bool computes(mlir::Operation* op) {
  return nn::typeOf(op->getResult(0)).element == ops::ElementType::f32 &&
         !mlir::isa<nn::ReshapeOp, nn::TransposeOp, nn::SliceOp, nn::ConcatOp, nn::PadOp,
                    nn::BroadcastOp, nn::GatherOp, nn::CastOp, nn::DequantizeOp>(op);
}

struct NameResultsPass
    : mlir::PassWrapper<NameResultsPass, mlir::OperationPass<mlir::func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NameResultsPass)

  llvm::StringRef getArgument() const override { return "nn-name-results"; }
  llvm::StringRef getDescription() const override {
    return "Name the computed results that are no ONNX tensor, after their nodes";
  }

  void runOnOperation() override {
    const auto ops = getOperation().getOps<nn::CoreOp>();
    llvm::StringMap<int64_t> uses;
    for (const nn::CoreOp op : ops) {
      uses[nn::tensorNameOf(op->getLoc())] = 1;
    }
    for (const nn::CoreOp op : ops) {
      if (!computes(op) || !nn::tensorNameOf(op->getLoc()).empty()) {
        continue;
      }
      const std::string stem = text(nn::nodeNameOf(op->getLoc()), "#part");
      std::string name = stem;
      while (!uses.try_emplace(name, 1).second) {
        name = text(stem, '#', ++uses[stem]);
      }
      op->setLoc(nn::withTensorName(op->getLoc(), name));
    }
  }
};

}  // namespace

std::unique_ptr<mlir::Pass> createNameResults() { return std::make_unique<NameResultsPass>(); }

}  // namespace quench::transforms
