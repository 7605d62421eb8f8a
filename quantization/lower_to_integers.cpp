#include "ir/annotation.h"
#include "quantization/lowering.h"
#include "quantization/passes.h"
#include "quantization/pixels.h"
#include "transforms/passes.h"

namespace quench::quantization {

#define GEN_PASS_DEF_LOWERTOINTEGERS
#include "quantization/passes.h.inc"

namespace {

/// Says what the results of the ops that keep their input's scale stand for. A rewrite that knows
/// nothing of scales, such as the merging of two clamps, leaves that out.
void completeAnnotations(mlir::func::FuncOp function) {
  for (const nn::CoreOp op : function.getOps<nn::CoreOp>()) {
    if ((passesIntegers(op) || clampOf(op)) && !nn::annotationOf(op->getResult(0))) {
      nn::annotateLike(op->getResult(0), op->getOperand(0));
    }
  }
}

struct LowerToIntegersPass : impl::LowerToIntegersBase<LowerToIntegersPass> {
  void runOnOperation() override {
    useSignedIntegers(getOperation());
    // The casts around an i32 product can be matched only while it is as it was imported.
    apply({addPlainProductPatterns});
    apply({addProductPatterns, addAccumulatorPatterns, addElementPatterns, addPixelPatterns});
    // A pad that lay between two quantized tensors is now next to its convolution.
    apply({transforms::addWeightFoldingPatterns});
    completeAnnotations(getOperation());
  }

  void apply(std::initializer_list<void (*)(mlir::RewritePatternSet&)> families) {
    mlir::RewritePatternSet patterns(&getContext());
    for (const auto add : families) {
      add(patterns);
    }
    transforms::simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::quantization
