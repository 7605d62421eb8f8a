#include "quantization/float_weights.h"

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "ir/weight_storage.h"
#include "quantization/weight_grid.h"
#include "quantization/weight_runs.h"

namespace quench::quantization {
namespace {

// With fewer inputs to a tap, as in a stem or a depthwise layer, the multipliers would take back
// much of what four bits save, and few weights could make up for each other's errors.
constexpr int64_t kMinFourBitInputs = 16;

}  // namespace

bool hasFloatWeights(mlir::Operation* op) {
  return mlir::isa_and_present<nn::ConvOp, nn::ConvTransposeOp, nn::LinearOp>(op) &&
         !op->hasAttr("rescale") && llvm::all_of(op->getOperands().drop_front(), nn::constantOf);
}

bool readsNoPadding(mlir::Operation* op) {
  auto conv = mlir::dyn_cast<nn::ConvOp>(op);
  if (!conv) {
    return mlir::isa<nn::LinearOp>(op);
  }
  const ops::Window window = conv.spec().window;
  return window.padding == ops::Padding::given &&
         llvm::all_of(window.padsBefore, std::logical_not()) &&
         llvm::all_of(window.padsAfter, std::logical_not());
}

int weightBitsOf(mlir::Operation* op, Precision precision) {
  if (precision == Precision::f32 || precision == Precision::f16) {
    return 0;
  }
  const bool asksForFour = precision == Precision::int4 || precision == Precision::int4_weights;
  return asksForFour && nn::shapeOf(op->getOperand(1)).back().value() >= kMinFourBitInputs ? 4 : 8;
}

FloatWeights mappedWeights(mlir::Operation* op, const ChannelMap& input, const ChannelMap& result) {
  const std::span<const float> bias = nn::constantOf(op->getOperand(2))->as<float>();
  FloatWeights weights{ops::Tensor(*nn::constantOf(op->getOperand(1))), {bias.begin(), bias.end()}};
  if (input.isIdentity() && result.isIdentity()) {
    return weights;
  }
  std::vector<double> sums(bias.begin(), bias.end());
  forEachRun(op, weights.values.as<float>(),
             [&](int64_t output, int64_t first, std::span<float> run) {
               for (size_t index = 0; index < run.size() && !input.shifts.empty(); ++index) {
                 sums[output] += double{run[index]} * input.shift(first + index);
               }
               for (size_t index = 0; index < run.size(); ++index) {
                 run[index] *= result.factor(output) / input.factor(first + index);
               }
             });
  for (size_t output = 0; output < sums.size(); ++output) {
    weights.bias[output] = static_cast<float>(sums[output]) * result.factor(output);
  }
  return weights;
}

void setWeights(mlir::Operation* op, FloatWeights weights) {
  nn::replaceConstantOperand(op->getOpOperand(1), std::move(weights.values));
  nn::replaceConstantOperand(op->getOpOperand(2),
                             ops::Tensor::of({std::ssize(weights.bias)}, weights.bias));
}

void setWeights(mlir::Operation* op, QuantizedWeights weights) {
  const ops::Extents channels{std::ssize(weights.scales)};
  nn::replaceConstantOperand(op->getOpOperand(1), std::move(weights.values));
  nn::replaceConstantOperand(op->getOpOperand(2), ops::Tensor::of(channels, weights.bias));
  mlir::OpBuilder builder(op);
  if (weights.bits == 4) {
    op->getOperand(1).getDefiningOp()->setAttr(nn::kWeightGroupAttribute,
                                               builder.getI64IntegerAttr(kWeightGroup));
  }
  const mlir::Location location = nn::withoutTensorName(op->getLoc());
  op->setOperand(
      1, nn::emit(builder, location, ops::Dequantize{0},
                  {op->getOperand(1),
                   nn::constant(builder, location, ops::Tensor::of(channels, weights.scales)),
                   nn::constant(builder, location, {ops::ElementType::i8, channels})}));
}

}  // namespace quench::quantization
