#include "quantization/lowering.h"
#include "quantization/passes.h"
#include "transforms/passes.h"

namespace quench::quantization {

#define GEN_PASS_DEF_LOWERTOINTEGERS
#include "quantization/passes.h.inc"

namespace {

struct LowerToIntegersPass : impl::LowerToIntegersBase<LowerToIntegersPass> {
  void runOnOperation() override {
    useSignedIntegers(getOperation());
    // The casts around an i32 product can be matched only while it is as it was imported.
    apply({addPlainProductPatterns});
    apply({addProductPatterns, addAccumulatorPatterns, addElementPatterns});
    // A pad that lay between two quantized tensors is now next to its convolution.
    apply({transforms::addWeightFoldingPatterns});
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
