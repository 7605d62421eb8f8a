// A spelt-out norm is five to nine passes over memory, and its squares do not survive 8 bits. Here
// it becomes one op with a scale of one and no bias. nn-fold-into-weights gives it the real ones.
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/matching.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_RECOGNIZENORMS
#include "transforms/passes.h.inc"

namespace {

using ops::BinaryKind;
using ops::UnaryKind;

/// `value` as the mean of `input` along one axis of a known size.
struct Mean {
  mlir::Value input;
  int64_t axis;

  bool operator==(const Mean&) const = default;
};

std::optional<Mean> meanOf(mlir::Value value) {
  auto op = floatOpOf<nn::ReduceOp>(value, ops::ReduceKind::mean);
  if (!op || op.getAxes().size() != 1) {
    return std::nullopt;
  }
  const ops::Dim size = nn::shapeOf(op.getInput())[op.getAxes()[0]];
  return size.isConstant() && size != 0 ? std::optional(Mean{op.getInput(), op.getAxes()[0]})
                                        : std::nullopt;
}

/// `mean(d * d) + epsilon`, where `d` is `input` or, for a layer norm, `input - mean(input)`.
struct Variance {
  mlir::Value deviation;
  mlir::Value input;
  int64_t axis;
  ops::Norm norm;
};

std::optional<Variance> varianceOf(mlir::Value value) {
  const std::optional<Affine> sum = affineOf(value);
  if (sum && (sum->slope != 1 || !(sum->offset > 0) || std::isinf(sum->offset))) {
    return std::nullopt;
  }
  const std::optional<Mean> mean = meanOf(sum ? sum->input : value);
  nn::BinaryOp square = mean ? binaryOf(mean->input, BinaryKind::mul) : nullptr;
  if (!square || square.getLeft() != square.getRight()) {
    return std::nullopt;
  }
  const mlir::Value deviation = square.getLeft();
  const float epsilon = sum ? static_cast<float>(sum->offset) : 0;
  nn::BinaryOp difference = binaryOf(deviation, BinaryKind::sub);
  if (difference && meanOf(difference.getRight()) == Mean{difference.getLeft(), mean->axis}) {
    return Variance{deviation, difference.getLeft(), mean->axis, {ops::NormKind::layer, epsilon}};
  }
  return Variance{deviation, deviation, mean->axis, {ops::NormKind::rms, epsilon}};
}

/// Matches `sqrt(variance)`.
std::optional<Variance> rootOf(mlir::Value value) {
  nn::UnaryOp root = unaryOf(value, UnaryKind::sqrt);
  return root ? varianceOf(root.getInput()) : std::nullopt;
}

/// Matches `1 / sqrt(variance)`, in its three spellings.
std::optional<Variance> inverseRootOf(mlir::Value value) {
  if (nn::UnaryOp reciprocal = unaryOf(value, UnaryKind::reciprocal)) {
    return rootOf(reciprocal.getInput());
  }
  if (nn::BinaryOp quotient = binaryOf(value, BinaryKind::div)) {
    return nn::scalarOf(quotient.getLeft()) == 1 ? rootOf(quotient.getRight()) : std::nullopt;
  }
  nn::BinaryOp power = binaryOf(value, BinaryKind::pow);
  return power && nn::scalarOf(power.getRight()) == -0.5 ? varianceOf(power.getLeft())
                                                         : std::nullopt;
}

/// The transposes bring the axis to the end and back. In a CNN they cancel those of the layout.
mlir::Value emitNorm(mlir::OpBuilder& builder, mlir::Location location, const Variance& variance) {
  const ops::Shape shape = nn::shapeOf(variance.input);
  ops::Ints order = ops::identityPermutation(shape.size());
  order.erase(variance.axis);
  order.push_back(variance.axis);
  const int64_t channels = shape[variance.axis].value();
  const mlir::Value rows =
      nn::emit(builder, nn::withoutTensorName(location), ops::Transpose{order}, variance.input);
  const mlir::Value ones =
      nn::constant(builder, location, ops::Tensor::of({channels}, std::vector(channels, 1.0F)));
  const mlir::Value zeros = nn::constant(builder, location, {ops::ElementType::f32, {channels}});
  const mlir::Value normal = nn::emit(builder, location, variance.norm, {rows, ones, zeros});
  return nn::emit(builder, location, ops::Transpose{ops::inversePermutation(order)}, normal);
}

/// `d / sqrt(variance)` or `d * (1 / sqrt(variance))`, as PyTorch and Paddle write it.
mlir::LogicalResult recognizeQuotient(nn::BinaryOp op, mlir::PatternRewriter& rewriter) {
  for (const auto& [deviation, factor] : eitherOrder(op)) {
    std::optional<Variance> variance;
    if (op.spec().kind == BinaryKind::mul) {
      variance = inverseRootOf(factor);
    } else if (op.spec().kind == BinaryKind::div && factor == op.getRight()) {
      variance = rootOf(factor);
    }
    if (variance && variance->deviation == deviation) {
      rewriter.replaceOp(op, emitNorm(rewriter, locationBetween(variance->input, op), *variance));
      return mlir::success();
    }
  }
  return mlir::failure();
}

/// The other operand of `value`, if that is a product with `factor`.
mlir::Value cofactorOf(mlir::Value value, mlir::Value factor) {
  nn::BinaryOp product = binaryOf(value, BinaryKind::mul);
  if (!product || !llvm::is_contained(product->getOperands(), factor)) {
    return nullptr;
  }
  return product.getLeft() == factor ? product.getRight() : product.getLeft();
}

/// `x * factor + (bias - mean(x) * factor)` with `factor = scale / sqrt(variance)`, as TensorFlow
/// writes it. `scaled` and `shift` are the two terms.
mlir::LogicalResult recognizeTerms(nn::BinaryOp op, nn::BinaryOp scaled, nn::BinaryOp shift,
                                   mlir::PatternRewriter& rewriter) {
  for (const auto& [x, factor] : eitherOrder(scaled)) {
    nn::BinaryOp product = binaryOf(factor, BinaryKind::mul);
    const mlir::Value scale = product ? product.getRight() : nullptr;
    const std::optional<Variance> variance = inverseRootOf(product ? product.getLeft() : factor);
    const mlir::Value mean = cofactorOf(shift.getRight(), factor);
    if (!variance || variance->norm.kind != ops::NormKind::layer || variance->input != x || !mean ||
        meanOf(mean) != Mean{x, variance->axis}) {
      continue;
    }
    const mlir::Location location =
        nn::withoutTensorName(locationBetween({x, shift.getLeft(), scale ? scale : x}, op));
    mlir::Value normal = emitNorm(rewriter, location, *variance);
    if (scale) {
      normal = nn::emit(rewriter, location, product.spec(), {normal, scale});
    }
    return nn::replace(rewriter, op, op.spec(), {normal, shift.getLeft()});
  }
  return mlir::failure();
}

mlir::LogicalResult recognizeSum(nn::BinaryOp op, mlir::PatternRewriter& rewriter) {
  for (const auto& [first, second] : eitherOrder(op)) {
    const nn::BinaryOp scaled = binaryOf(first, BinaryKind::mul);
    const nn::BinaryOp shift = binaryOf(second, BinaryKind::sub);
    if (op.spec().kind == BinaryKind::add && scaled && shift) {
      return recognizeTerms(op, scaled, shift, rewriter);
    }
  }
  return mlir::failure();
}

struct RecognizeNormsPass : impl::RecognizeNormsBase<RecognizeNormsPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(recognizeQuotient).add(recognizeSum);
    simplifyIfAny<nn::ReduceOp>(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::transforms
