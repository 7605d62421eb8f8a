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

/// Statistics keep their order through the reshapes that drop and restore the reduced axes.
mlir::Value withoutReshape(mlir::Value value) {
  auto reshape = value.getDefiningOp<nn::ReshapeOp>();
  return reshape ? reshape.getInput() : value;
}

/// The mean of `input` along one axis, or along its last few, of known sizes.
struct Mean {
  mlir::Value input;
  ops::Ints axes;

  bool operator==(const Mean&) const = default;

  /// Whether `value` has the shape of the mean, and so broadcasts along those axes.
  bool isShapeOf(mlir::Value value) const {
    ops::Shape shape = nn::shapeOf(input);
    for (const int64_t axis : axes) {
      shape[axis] = 1;
    }
    return nn::shapeOf(value) == shape;
  }
  ops::Dim count() const { return ops::elementCount(ops::permute(nn::shapeOf(input), axes)); }
};

/// Matches a mean, or a sum that is then scaled to one.
std::optional<Mean> meanOf(mlir::Value value) {
  const std::optional<Affine> scaling = affineOf(withoutReshape(value));
  auto op = floatOpOf<nn::ReduceOp>(withoutReshape(scaling ? scaling->input : value),
                                    scaling ? ops::ReduceKind::sum : ops::ReduceKind::mean);
  if (!op || op.getAxes().empty()) {
    return std::nullopt;
  }
  const Mean mean{op.getInput(), op.spec().axes};
  const ops::Dim count = mean.count();
  const bool areLast =
      ops::elementCount(std::span<const ops::Dim>(nn::shapeOf(op)).subspan(mean.axes.front())) == 1;
  if (!count.isConstant() || count == 0 || (mean.axes.size() > 1 && !areLast)) {
    return std::nullopt;
  }
  const bool divides = !scaling || (scaling->offset == 0 &&
                                    isNear(scaling->slope * static_cast<double>(count.value()), 1));
  return divides ? std::optional(mean) : std::nullopt;
}

/// Matches `x - mean(x)`.
std::optional<Mean> centringOf(mlir::Value value) {
  nn::BinaryOp difference = binaryOf(value, BinaryKind::sub);
  const std::optional<Mean> mean = difference ? meanOf(difference.getRight()) : std::nullopt;
  return mean && mean->input == difference.getLeft() && mean->isShapeOf(difference.getRight())
             ? mean
             : std::nullopt;
}

/// The `x` in `x * x`, or null.
mlir::Value squaredIn(mlir::Value value) {
  nn::BinaryOp square = binaryOf(value, BinaryKind::mul);
  return square && square.getLeft() == square.getRight() ? square.getLeft() : nullptr;
}

/// Matches `mean(x * x)`, and gives the like mean of `x`.
std::optional<Mean> meanSquareOf(mlir::Value value) {
  const std::optional<Mean> mean = meanOf(value);
  const mlir::Value x = mean ? squaredIn(mean->input) : nullptr;
  return x ? std::optional(Mean{x, mean->axes}) : std::nullopt;
}

/// Matches `mean(x * x) - mean(x) * mean(x)`, perhaps kept from going below zero, as Flax writes a
/// variance. The op takes the mean off first, which gives the same without the cancellation.
std::optional<Mean> momentsOf(mlir::Value value) {
  value = withoutReshape(value);
  if (nn::UnaryOp clamp = unaryOf(value, UnaryKind::clamp);
      clamp && clamp.spec().alpha == 0 && std::isinf(clamp.spec().beta)) {
    value = withoutReshape(clamp.getInput());
  }
  nn::BinaryOp difference = binaryOf(value, BinaryKind::sub);
  if (!difference || difference.getLeft().getType() != difference.getRight().getType()) {
    return std::nullopt;
  }
  const mlir::Value mean = squaredIn(withoutReshape(difference.getRight()));
  const std::optional<Mean> squares = meanSquareOf(difference.getLeft());
  return mean && meanOf(mean) == squares ? squares : std::nullopt;
}

/// `mean(d * d) + epsilon`, where `d` is the input or, for a layer norm, `input - mean(input)`.
struct Variance {
  Mean over;
  ops::Norm norm;

  bool isOf(mlir::Value deviation) const {
    return norm.kind == ops::NormKind::rms ? deviation == over.input
                                           : centringOf(deviation) == over;
  }
};

std::optional<Variance> varianceOf(mlir::Value value) {
  const std::optional<Affine> sum = affineOf(withoutReshape(value));
  const bool addsEpsilon = sum && sum->slope == 1 && sum->offset > 0 && !std::isinf(sum->offset);
  const float epsilon = addsEpsilon ? static_cast<float>(sum->offset) : 0;
  value = addsEpsilon ? sum->input : value;
  std::optional<Mean> centred = momentsOf(value);
  if (const std::optional<Mean> squares = meanSquareOf(value)) {
    centred = centringOf(squares->input);
    if (!centred || centred->axes != squares->axes) {
      return Variance{*squares, {ops::NormKind::rms, epsilon}};
    }
  }
  return centred ? std::optional(Variance{*centred, {ops::NormKind::layer, epsilon}})
                 : std::nullopt;
}

/// Matches `sqrt(variance)`.
std::optional<Variance> rootOf(mlir::Value value) {
  nn::UnaryOp root = unaryOf(withoutReshape(value), UnaryKind::sqrt);
  return root ? varianceOf(root.getInput()) : std::nullopt;
}

/// Matches `1 / sqrt(variance)`, in its three spellings.
std::optional<Variance> inverseRootOf(mlir::Value value) {
  value = withoutReshape(value);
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

/// `1 / sqrt(variance)`, perhaps times a scale.
struct Factor {
  Variance variance;
  mlir::Value scale;
};

std::optional<Factor> factorOf(mlir::Value value) {
  nn::BinaryOp product = binaryOf(value, BinaryKind::mul);
  const mlir::Value inverse = product ? product.getLeft() : value;
  const std::optional<Variance> variance = inverseRootOf(inverse);
  if (!variance || !variance->over.isShapeOf(inverse)) {
    return std::nullopt;
  }
  return Factor{*variance, product ? product.getRight() : nullptr};
}

/// Several axes are joined into one. A single one is brought to the end and back by transposes,
/// which in a CNN cancel those of the layout.
mlir::Value emitNorm(mlir::OpBuilder& builder, mlir::Location location, const Variance& variance) {
  const auto& [input, axes] = variance.over;
  const ops::Shape shape = nn::shapeOf(input);
  const int64_t channels = variance.over.count().value();
  const mlir::Value ones =
      nn::constant(builder, location, ops::Tensor::of({channels}, std::vector(channels, 1.0F)));
  const mlir::Value zeros = nn::constant(builder, location, {ops::ElementType::f32, {channels}});
  const mlir::Location unnamed = nn::withoutTensorName(location);
  if (axes.size() > 1) {
    ops::Shape joined(shape.begin(), shape.begin() + axes.front());
    joined.push_back(channels);
    const mlir::Value rows = nn::emit(builder, unnamed, ops::Reshape{joined}, input);
    const mlir::Value normal = nn::emit(builder, unnamed, variance.norm, {rows, ones, zeros});
    return nn::emit(builder, location, ops::Reshape{shape}, normal);
  }
  ops::Ints order = ops::identityPermutation(shape.size());
  order.erase(axes.front());
  order.push_back(axes.front());
  const mlir::Value rows = nn::emit(builder, unnamed, ops::Transpose{order}, input);
  const mlir::Value normal = nn::emit(builder, location, variance.norm, {rows, ones, zeros});
  return nn::emit(builder, location, ops::Transpose{ops::inversePermutation(order)}, normal);
}

/// The norm with its scale, if it has one. `others` are the further inputs of what `op` ends.
mlir::Value emitScaledNorm(mlir::OpBuilder& builder, nn::BinaryOp op, const Factor& factor,
                           llvm::SmallVector<mlir::Value> others) {
  const bool endsHere = others.empty();
  others.append({factor.variance.over.input, factor.scale});
  const mlir::Location whole = locationBetween(others, op);
  const mlir::Location location = endsHere ? whole : nn::withoutTensorName(whole);
  if (!factor.scale) {
    return emitNorm(builder, location, factor.variance);
  }
  const mlir::Value normal = emitNorm(builder, nn::withoutTensorName(whole), factor.variance);
  return nn::emit(builder, location, ops::Binary{BinaryKind::mul}, {normal, factor.scale});
}

/// `d / sqrt(variance)` or `d * factor`, as PyTorch, Paddle and Flax write it.
mlir::LogicalResult recognizeQuotient(nn::BinaryOp op, mlir::PatternRewriter& rewriter) {
  for (const auto& [deviation, other] : eitherOrder(op)) {
    std::optional<Factor> factor;
    if (op.spec().kind == BinaryKind::mul) {
      factor = factorOf(other);
    } else if (op.spec().kind == BinaryKind::div && other == op.getRight()) {
      if (const auto variance = rootOf(other); variance && variance->over.isShapeOf(other)) {
        factor = {*variance, nullptr};
      }
    }
    if (factor && factor->variance.isOf(deviation)) {
      rewriter.replaceOp(op, emitScaledNorm(rewriter, op, *factor, {}));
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
  for (const auto& [x, other] : eitherOrder(scaled)) {
    const std::optional<Factor> factor = factorOf(other);
    const mlir::Value mean = cofactorOf(shift.getRight(), other);
    if (!factor || !mean) {
      continue;
    }
    const auto& [over, norm] = factor->variance;
    if (norm.kind != ops::NormKind::layer || over.input != x || meanOf(mean) != over ||
        !over.isShapeOf(mean)) {
      continue;
    }
    const mlir::Value normal = emitScaledNorm(rewriter, op, *factor, {shift.getLeft()});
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
