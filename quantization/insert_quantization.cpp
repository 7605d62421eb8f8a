#include "ir/constants.h"
#include "ir/origin.h"
#include "quantization/calibrate.h"
#include "quantization/integer_plan.h"
#include "quantization/passes.h"
#include "quantization/scaling.h"

namespace quench::quantization {

#define GEN_PASS_DEF_INSERTQUANTIZATION
#include "quantization/passes.h.inc"

namespace {

mlir::Value roundTrip(mlir::Value real, Range range, mlir::Operation* firstUser) {
  mlir::OpBuilder builder(real.getContext());
  builder.setInsertionPointAfterValue(real);
  const mlir::Location location =
      nn::nodeNameOf(real.getLoc()).empty() ? firstUser->getLoc() : real.getLoc();
  const ops::Quantization parameters = quantizationFor(range);
  return emitDequantize(builder, location, emitQuantize(builder, location, real, parameters),
                        parameters);
}

struct InsertQuantizationPass : impl::InsertQuantizationBase<InsertQuantizationPass> {
  void runOnOperation() override {
    const IntegerPlan plan(getOperation());
    llvm::DenseMap<mlir::Value, mlir::Value> rounded;
    for (mlir::OpOperand* use : plan.quantizedUses()) {
      mlir::Operation* user = use->getOwner();
      const std::optional<Range> range = rangeOf(use->get());
      if (!range) {
        user->emitOpError() << "has no 'nn.range' on operand " << use->getOperandNumber()
                            << "; run nn-calibrate first";
        return signalPassFailure();
      }
      mlir::Value& replacement = rounded[use->get()];
      replacement = replacement ? replacement : roundTrip(use->get(), *range, user);
      use->set(replacement);
      if (plan.formOf(user) == nn::IntegerForm::weighted &&
          llvm::all_of(user->getOperands().drop_front(), nn::constantOf)) {
        quantizeWeightsOf(user, quantizationFor(*range).scale);
      }
    }
    clearRanges(getOperation());
  }
};

}  // namespace
}  // namespace quench::quantization
