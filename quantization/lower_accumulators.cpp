#include <cmath>

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/integer_weights.h"
#include "quantization/lowering.h"
#include "quantization/scaling.h"
#include "transforms/passes.h"

namespace quench::quantization {
namespace {

/// The largest magnitude of an i8 minus its zero point.
int64_t reachOf(const ops::Quantization& parameters) {
  return std::max(parameters.zeroPoint - INT8_MIN, INT8_MAX - parameters.zeroPoint);
}

mlir::LogicalResult lowerWeighted(mlir::Operation* op, mlir::PatternRewriter& rewriter) {
  const std::optional<Quantized> input = quantizedSourceOf(op->getOperand(0));
  const std::optional<IntegerWeights> weights = input ? IntegerWeights::of(op) : std::nullopt;
  const std::optional<IntegerBias> bias =
      weights && weights->isSymmetric() ? IntegerBias::of(op, *weights, input->parameters.scale)
                                        : std::nullopt;
  if (!bias) {
    return mlir::failure();
  }
  for (const auto& [channel, steps] : llvm::enumerate(bias->steps)) {
    int64_t worst = std::abs(steps);
    for (const int8_t weight : weights->row(channel)) {
      worst += std::abs(weight) * reachOf(input->parameters);
    }
    if (worst > INT32_MAX) {
      return mlir::failure();
    }
  }
  ops::Op spec = nn::specOf(op);
  *ops::rescaleSlot(spec) = {{input->parameters.zeroPoint}, {}, ops::ElementType::f32};
  const ops::Extents channels{std::ssize(bias->steps)};
  return nn::replace(
      rewriter, op, spec,
      {input->integers, weights->values,
       nn::constant(rewriter, op->getLoc(), ops::Tensor::of(channels, bias->steps)),
       nn::constant(rewriter, op->getLoc(), ops::Tensor::of(channels, bias->scales))});
}

/// The most terms that go into one integer sum.
int64_t termCount(const ops::Op& spec, const ops::Extents& input) {
  if (const auto* pool = std::get_if<ops::Pool>(&spec)) {
    return ops::elementCount(pool->size);
  }
  if (const auto* reduce = std::get_if<ops::Reduce>(&spec)) {
    return ops::elementCount(ops::permute(input, reduce->axes));
  }
  return std::holds_alternative<ops::MatMul>(spec) ? input.back() : 1;
}

mlir::LogicalResult lowerRescaled(mlir::Operation* op, mlir::PatternRewriter& rewriter) {
  ops::Op spec = nn::specOf(op);
  ops::Rescale rescale{{}, {}, ops::ElementType::f32};
  llvm::SmallVector<mlir::Value> operands;
  auto worst = static_cast<double>(termCount(spec, ops::extentsOf(nn::shapeOf(op->getOperand(0)))));
  for (const mlir::Value operand : op->getOperands()) {
    const std::optional<Quantized> source = quantizedSourceOf(operand);
    if (!source) {
      return mlir::failure();
    }
    operands.push_back(source->integers);
    rescale.inputZeroPoints.push_back(source->parameters.zeroPoint);
    rescale.scales.push_back(source->parameters.scale);
    worst *= static_cast<double>(reachOf(source->parameters));
  }
  auto* binary = std::get_if<ops::Binary>(&spec);
  if (binary && operands[0] == operands[1]) {
    return mlir::failure();  // A function of one tensor, which may be the start of a table.
  }
  if (binary && binary->kind == ops::BinaryKind::sub) {
    binary->kind = ops::BinaryKind::add;
    rescale.scales[1] = -rescale.scales[1];
  } else if (operands.size() == 2 && (!binary || binary->kind == ops::BinaryKind::mul)) {
    rescale.scales = {rescale.scales[0] * rescale.scales[1]};
  }
  if (worst > INT32_MAX || !std::isfinite(rescale.scales[0])) {
    return mlir::failure();
  }
  *ops::rescaleSlot(spec) = rescale;
  return nn::replace(rewriter, op, spec, operands);
}

/// `op(dequantize(x))` becomes an integer op with an f32 result.
mlir::LogicalResult takeIntegers(nn::Quantizable op, mlir::PatternRewriter& rewriter) {
  switch (op.getIntegerForm()) {
    case nn::IntegerForm::weighted:
      return lowerWeighted(op, rewriter);
    case nn::IntegerForm::rescaled:
      return lowerRescaled(op, rewriter);
    default:
      return mlir::failure();
  }
}

/// The integer op whose f32 result `value` is, if nothing else reads that.
mlir::Operation* soleAccumulator(mlir::Value value) {
  auto op = value.getDefiningOp<nn::CoreOp>();
  return op && value.hasOneUse() && op->hasAttr("rescale") ? op.getOperation() : nullptr;
}

/// The same op with an i8 result, or null if a scale would overflow.
mlir::Value emitRounded(mlir::Operation* op, mlir::Location location, ops::Quantization output,
                        mlir::PatternRewriter& rewriter) {
  ops::Op spec = nn::specOf(op);
  ops::Rescale& rescale = **ops::rescaleSlot(spec);
  rescale.outputType = ops::ElementType::i8;
  rescale.outputZeroPoint = output.zeroPoint;
  const auto divide = [&](std::span<float> scales) {
    return llvm::all_of(scales, [&](float& scale) { return std::isfinite(scale /= output.scale); });
  };
  auto operands = llvm::to_vector(op->getOperands());
  if (ops::hasWeights(spec)) {
    const std::optional<ops::TensorView> stored = nn::constantOf(operands[3]);
    ops::Tensor scales = stored ? ops::Tensor(*stored) : ops::Tensor();
    if (!stored || !divide(scales.as<float>())) {
      return nullptr;
    }
    operands[3] = nn::constant(rewriter, location, std::move(scales));
  }
  return divide(rescale.scales) ? annotate(nn::emit(rewriter, location, spec, operands), output)
                                : nullptr;
}

/// `quantize(clamp(accumulator))`, with or without the clamp, becomes one rounding. Rounding keeps
/// order, so the clamp can follow it, and is not needed where saturation does its work.
mlir::LogicalResult absorbQuantize(nn::QuantizeOp op, mlir::PatternRewriter& rewriter) {
  const std::optional<ops::Quantization> output = parametersOf(op);
  auto clamp = op.getInput().getDefiningOp<nn::UnaryOp>();
  const bool clamps = clamp && clamp.spec().kind == ops::UnaryKind::clamp && clamp->hasOneUse();
  mlir::Operation* accumulator = soleAccumulator(clamps ? clamp.getInput() : op.getInput());
  if (!output || !accumulator) {
    return mlir::failure();
  }
  const auto round = [&](float real) {
    const float steps =
        std::nearbyint(real / output->scale) + static_cast<float>(output->zeroPoint);
    return std::clamp<float>(steps, INT8_MIN, INT8_MAX);
  };
  const ops::Unary limits{ops::UnaryKind::clamp, clamps ? round(clamp.spec().alpha) : INT8_MIN,
                          clamps ? round(clamp.spec().beta) : INT8_MAX};
  const mlir::Location location =
      nn::mergeLocations({accumulator->getLoc(), op.getInput().getLoc()});
  const bool saturates = limits.alpha == INT8_MIN && limits.beta == INT8_MAX;
  mlir::Value result = emitRounded(
      accumulator, saturates ? location : nn::withoutTensorName(location), *output, rewriter);
  if (!result) {
    return mlir::failure();
  }
  if (!saturates) {
    result = annotate(nn::emit(rewriter, clamp.getLoc(), limits, result), *output);
  }
  rewriter.replaceOp(op, result);
  return mlir::success();
}

}  // namespace

void addAccumulatorPatterns(mlir::RewritePatternSet& patterns) {
  transforms::addInterfacePattern(patterns, takeIntegers);
  patterns.add(absorbQuantize);
}

}  // namespace quench::quantization
