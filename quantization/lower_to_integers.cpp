#include "quantization/lowering.h"
#include "quantization/passes.h"
#include "transforms/passes.h"

namespace quench::quantization {

#define GEN_PASS_DEF_LOWERTOINTEGERS
#include "quantization/passes.h.inc"

namespace {

struct LowerToIntegersPass : impl::LowerToIntegersBase<LowerToIntegersPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    addAccumulatorPatterns(patterns);
    addElementPatterns(patterns);
    transforms::simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::quantization
