#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/integer_weights.h"
#include "quantization/passes.h"

namespace quench::quantization {

#define GEN_PASS_DEF_ROUNDBIASES
#include "quantization/passes.h.inc"

namespace {

/// The constant scale of the dequantize that gives `real`, whatever the type of its integers.
std::optional<double> scaleOf(mlir::Value real) {
  auto op = real.getDefiningOp<nn::DequantizeOp>();
  return op ? nn::scalarOf(op.getScale()) : std::nullopt;
}

void roundBias(mlir::Operation* op) {
  const std::optional<IntegerWeights> weights = IntegerWeights::of(op);
  const std::optional<double> inputScale = weights ? scaleOf(op->getOperand(0)) : std::nullopt;
  const std::optional<IntegerBias> bias =
      inputScale ? IntegerBias::of(op, *weights, static_cast<float>(*inputScale)) : std::nullopt;
  if (!bias) {
    return;
  }
  mlir::OpBuilder builder(op);
  const mlir::Location location = nn::withoutTensorName(op->getLoc());
  const ops::Extents channels{std::ssize(bias->steps)};
  op->setOperand(2,
                 nn::emit(builder, location, ops::Dequantize{0},
                          {nn::constant(builder, location, ops::Tensor::of(channels, bias->steps)),
                           nn::constant(builder, location, ops::Tensor::of(channels, bias->scales)),
                           nn::constant(builder, location, {ops::ElementType::i32, channels})}));
}

struct RoundBiasesPass : impl::RoundBiasesBase<RoundBiasesPass> {
  void runOnOperation() override {
    for (const nn::CoreOp op : getOperation().getOps<nn::CoreOp>()) {
      roundBias(op);
    }
  }
};

}  // namespace
}  // namespace quench::quantization
