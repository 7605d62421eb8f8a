#include <cmath>

#include "llvm/ADT/SetVector.h"

#include "ir/annotation.h"
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/integer_weights.h"
#include "quantization/lowering.h"
#include "quantization/scaling.h"
#include "transforms/passes.h"

namespace quench::quantization {
namespace {

ops::Interval limitsOf(ops::ElementType element) {
  return element == ops::ElementType::i16 ? ops::Interval{INT16_MIN, INT16_MAX}
                                          : ops::Interval{INT8_MIN, INT8_MAX};
}

/// The clamp on integers that does after a quantize what `real` does before it.
ops::Unary roundClamp(const ops::Unary& real, ops::Quantization parameters,
                      ops::ElementType element) {
  const ops::Interval limits = limitsOf(element);
  const auto round = [&](float limit) {
    const float steps =
        std::nearbyint(limit / parameters.scale) + static_cast<float>(parameters.zeroPoint);
    return std::clamp<float>(steps, limits.low, limits.high);
  };
  return {ops::UnaryKind::clamp, round(real.alpha), round(real.beta)};
}

/// The clamp that an op's integer result has been through, as integers or just before its quantize.
std::optional<ops::Unary> clampBehind(mlir::Operation* op) {
  auto quantize = mlir::dyn_cast_if_present<nn::QuantizeOp>(op);
  if (!quantize) {
    return clampOf(op);
  }
  const std::optional<ops::Unary> real = clampOf(quantize.getInput().getDefiningOp());
  const std::optional<ops::Quantization> parameters = parametersOf(op);
  return real && parameters
             ? std::optional(roundClamp(*real, *parameters, nn::typeOf(quantize).element))
             : std::nullopt;
}

/// The least and the greatest difference from the zero point that a tensor can hold, or its
/// padding. Clamps and constants limit them, also from behind ops that pass integers.
ops::Interval reachOf(const Quantized& source) {
  const ops::Interval limits = limitsOf(source.element());
  const int64_t zeroPoint = source.parameters.zeroPoint;
  ops::Interval reach{0, 0};
  const auto include = [&](double value) {
    const auto integer = static_cast<int64_t>(std::clamp<double>(value, limits.low, limits.high));
    reach = {std::min(reach.low, integer - zeroPoint), std::max(reach.high, integer - zeroPoint)};
  };
  llvm::SetVector<mlir::Value> origins;
  origins.insert(source.integers);
  for (size_t next = 0; next < origins.size(); ++next) {
    mlir::Operation* op = origins[next].getDefiningOp();
    if (const std::optional<ops::Unary> clamp = clampBehind(op)) {
      include(clamp->alpha);
      include(clamp->beta);
    } else if (const std::optional<ops::TensorView> values = nn::constantOf(origins[next])) {
      for (int64_t index = 0; index < values->size(); ++index) {
        include(ops::elementAsDouble(*values, index));
      }
    } else if (passesIntegers(op)) {
      origins.insert_range(llvm::make_filter_range(op->getOperands(), [&](mlir::Value operand) {
        return nn::typeOf(operand).element == source.element();
      }));
    } else {
      return {limits.low - zeroPoint, limits.high - zeroPoint};
    }
  }
  return reach;
}

/// Whether no sum of the bias and some of the products can leave i32.
bool fitsAccumulator(int64_t bias, std::span<const int8_t> weights, ops::Interval reach) {
  int64_t positive = 0;
  int64_t negative = 0;
  for (const int8_t weight : weights) {
    positive += std::max<int8_t>(weight, 0);
    negative += std::min<int8_t>(weight, 0);
  }
  return bias + positive * reach.high + negative * reach.low <= INT32_MAX &&
         bias + positive * reach.low + negative * reach.high >= INT32_MIN;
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
  const ops::Interval reach = reachOf(*input);
  for (const auto& [channel, steps] : llvm::enumerate(bias->steps)) {
    if (!fitsAccumulator(steps, weights->row(channel), reach)) {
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
    if (!source || source->element() != ops::ElementType::i8) {
      return mlir::failure();
    }
    operands.push_back(source->integers);
    rescale.inputZeroPoints.push_back(source->parameters.zeroPoint);
    rescale.scales.push_back(source->parameters.scale);
    const ops::Interval reach = reachOf(*source);
    worst *= static_cast<double>(std::max(-reach.low, reach.high));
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

/// The same op with an integer result, or null if it has no such form or a scale would overflow.
mlir::Value emitRounded(mlir::Operation* op, mlir::Location location, ops::Quantization output,
                        ops::ElementType element, mlir::PatternRewriter& rewriter) {
  ops::Op spec = nn::specOf(op);
  if (element != ops::ElementType::i8 && !ops::hasWeights(spec)) {
    return nullptr;
  }
  ops::Rescale& rescale = **ops::rescaleSlot(spec);
  rescale.outputType = element;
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
  return divide(rescale.scales) ? nn::annotate(nn::emit(rewriter, location, spec, operands), output)
                                : nullptr;
}

/// `quantize(clamp(accumulator))`, with or without the clamp, becomes one rounding. Rounding keeps
/// order, so the clamp can follow it, and is not needed where saturation does its work.
mlir::LogicalResult absorbQuantize(nn::QuantizeOp op, mlir::PatternRewriter& rewriter) {
  const std::optional<ops::Quantization> output = parametersOf(op);
  auto clamp = op.getInput().getDefiningOp<nn::UnaryOp>();
  const bool clamps = clampOf(clamp) && clamp->hasOneUse();
  mlir::Operation* accumulator = soleAccumulator(clamps ? clamp.getInput() : op.getInput());
  if (!output || !accumulator) {
    return mlir::failure();
  }
  const ops::ElementType element = nn::typeOf(op).element;
  const ops::Unary limits = clamps ? *clampBehind(op) : ops::Unary{};
  const mlir::Location location =
      nn::mergeLocations({accumulator->getLoc(), op.getInput().getLoc()});
  const bool saturates =
      !clamps || (limits.alpha == limitsOf(element).low && limits.beta == limitsOf(element).high);
  mlir::Value result =
      emitRounded(accumulator, saturates ? location : nn::withoutTensorName(location), *output,
                  element, rewriter);
  if (!result) {
    return mlir::failure();
  }
  if (!saturates) {
    result = nn::annotate(nn::emit(rewriter, clamp.getLoc(), limits, result), *output);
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
