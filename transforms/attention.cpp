// Two products and a softmax become one op, whose kernel keeps the scores in cache.
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/matching.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_RECOGNIZEATTENTION
#include "transforms/passes.h.inc"

namespace {

/// Between [batch, heads, positions, width], as products have it, and the op's order.
const ops::Transpose kSwapHeads{{0, 2, 1, 3}};

ops::Ints swappingMatrixAxes(size_t rank) {
  ops::Ints permutation = ops::identityPermutation(rank);
  std::swap(permutation[rank - 2], permutation[rank - 1]);
  return permutation;
}

/// Looks through products with scalars, and multiplies `scale` by them.
mlir::Value withoutScaling(mlir::Value value, double& scale) {
  for (auto step = affineOf(value); step && step->offset == 0 && value.hasOneUse();
       step = affineOf(value)) {
    scale *= step->slope;
    value = step->input;
  }
  return value;
}

/// A float product whose batch axes do not broadcast.
nn::MatMulOp productOf(mlir::Value value) {
  auto op = value.getDefiningOp<nn::MatMulOp>();
  if (!op || nn::typeOf(op.getLeft()).element != ops::ElementType::f32) {
    return nullptr;
  }
  const ops::Shape left = nn::shapeOf(op.getLeft());
  const ops::Shape right = nn::shapeOf(op.getRight());
  return std::equal(left.begin(), left.end() - 2, right.begin()) ? op : nullptr;
}

/// A tensor on the way from the first product to the second. Nothing else uses it.
struct Scores {
  mlir::Value value;
  /// Whether its rows are the keys, and not the queries.
  bool isTransposed = false;
  double scale = 1;

  /// Steps back over the ops that only regroup the batch axes or transpose the matrices, and with
  /// `scaling` over products with scalars too.
  std::optional<Scores> earliest(bool scaling) const {
    for (Scores scores = *this; scores.value.hasOneUse();) {
      const ops::Shape shape = nn::shapeOf(scores.value);
      auto reshape = scores.value.getDefiningOp<nn::ReshapeOp>();
      auto transpose = scores.value.getDefiningOp<nn::TransposeOp>();
      const std::optional<Affine> step = scaling ? affineOf(scores.value) : std::nullopt;
      if (reshape && nn::shapeOf(reshape.getInput()).size() >= 2 &&
          std::equal(shape.end() - 2, shape.end(), nn::shapeOf(reshape.getInput()).end() - 2)) {
        scores.value = reshape.getInput();
      } else if (transpose && transpose.spec().permutation == swappingMatrixAxes(shape.size())) {
        scores = {transpose.getInput(), !scores.isTransposed, scores.scale};
      } else if (step && step->offset == 0) {
        scores = {step->input, scores.isTransposed, scores.scale * step->slope};
      } else {
        return scores;
      }
    }
    return std::nullopt;
  }
};

/// The softmax behind `weights`. PyTorch writes `isnan(w) ? 0 : w` for the queries whose keys are
/// all masked, to which the op gives zeros too.
nn::SoftmaxOp softmaxOf(mlir::Value weights) {
  auto select = weights.getDefiningOp<nn::SelectOp>();
  if (!select) {
    return weights.getDefiningOp<nn::SoftmaxOp>();
  }
  const mlir::Value raw = select.getWhereFalse();
  auto negation = select.getCondition().getDefiningOp<nn::BinaryOp>();
  if (!negation || negation.spec().kind != ops::BinaryKind::bit_xor || !negation->hasOneUse() ||
      nn::scalarOf(negation.getRight()) != 1 || nn::scalarOf(select.getWhereTrue()) != 0) {
    return nullptr;
  }
  auto isNumber = floatOpOf<nn::CompareOp>(negation.getLeft(), ops::CompareKind::equal);
  const bool guards = isNumber && isNumber->hasOneUse() && isNumber.getLeft() == raw &&
                      isNumber.getRight() == raw && raw.hasNUses(3);
  return guards ? raw.getDefiningOp<nn::SoftmaxOp>() : nullptr;
}

/// Any matrices as [batch, heads, rows, columns]. The last batch axis is the heads if `hasHeads`.
ops::Shape withFourAxes(const ops::Shape& shape, bool hasHeads) {
  const size_t axes = shape.size() - 2;
  return {ops::elementCount(std::span(shape).first(hasHeads ? axes - 1 : axes)),
          hasHeads ? shape[axes - 1] : 1, shape[axes], shape[axes + 1]};
}

/// Replaces `op`, which is `softmax(scores + mask) * value`. The mask may be null.
mlir::LogicalResult recognizeScores(nn::MatMulOp op, const Scores& scores, mlir::Value mask,
                                    mlir::PatternRewriter& rewriter) {
  const std::optional<Scores> first = scores.earliest(true);
  nn::MatMulOp product = first ? productOf(first->value) : nullptr;
  const ops::Shape shape = nn::shapeOf(scores.value);
  // The op's heads are a number, and a mask can broadcast only along axes that stay apart.
  const bool hasHeads = shape.size() > 2 && shape[shape.size() - 3].isConstant();
  if (!product || nn::typeOf(product).byteSize() == 0 ||
      (mask && shape.size() > (hasHeads ? 4 : 3))) {
    return mlir::failure();
  }
  double scale = first->scale;
  const mlir::Value left = withoutScaling(product.getLeft(), scale);
  const mlir::Value right = withoutScaling(product.getRight(), scale);
  if (!std::isnormal(static_cast<float>(scale))) {
    return mlir::failure();
  }
  const mlir::Location location =
      locationBetween({left, right, op.getRight(), mask ? mask : left}, op);
  const auto emit = [&](const ops::Op& spec, mlir::ValueRange operands) {
    return nn::emit(rewriter, nn::withoutTensorName(location), spec, operands);
  };
  const auto transposed = [&](mlir::Value matrices) {
    return emit(ops::Transpose{swappingMatrixAxes(nn::shapeOf(matrices).size())}, matrices);
  };
  llvm::SmallVector<mlir::Value> operands{left, transposed(right), op.getRight()};
  if (first->isTransposed) {
    std::swap(operands[0], operands[1]);
  }
  for (mlir::Value& operand : operands) {
    ops::Shape grouped = withFourAxes(shape, hasHeads);
    std::copy_n(nn::shapeOf(operand).end() - 2, 2, grouped.end() - 2);
    operand = emit(kSwapHeads, emit(ops::Reshape{grouped}, operand));
  }
  if (mask) {
    mask = scores.isTransposed ? transposed(mask) : mask;
    operands.push_back(emit(ops::Reshape{withFourAxes(nn::shapeOf(mask), hasHeads)}, mask));
  }
  // Only with four axes is the result the product's tensor, reordered.
  const mlir::Value result =
      nn::emit(rewriter, nn::shapeOf(op).size() == 4 ? location : nn::withoutTensorName(location),
               ops::Attention{static_cast<float>(scale)}, operands);
  rewriter.replaceOp(op, emit(ops::Reshape{nn::shapeOf(op)}, emit(kSwapHeads, result)));
  return mlir::success();
}

mlir::LogicalResult recognize(nn::MatMulOp op, mlir::PatternRewriter& rewriter) {
  const std::optional<Scores> weights = Scores{op.getLeft()}.earliest(false);
  nn::SoftmaxOp softmax = productOf(op) && weights ? softmaxOf(weights->value) : nullptr;
  if (!softmax ||
      softmax.spec().axis != std::ssize(nn::shapeOf(softmax)) - (weights->isTransposed ? 2 : 1)) {
    return mlir::failure();
  }
  const auto scores = Scores{softmax.getInput(), weights->isTransposed}.earliest(false);
  if (!scores) {
    return mlir::failure();
  }
  nn::BinaryOp sum = binaryOf(scores->value, ops::BinaryKind::add);
  if (!sum) {
    return recognizeScores(op, *scores, nullptr, rewriter);
  }
  return mlir::success(llvm::any_of(eitherOrder(sum), [&](const auto& terms) {
    return terms.first.getType() == sum.getType() &&
           succeeded(
               recognizeScores(op, {terms.first, scores->isTransposed}, terms.second, rewriter));
  }));
}

struct RecognizeAttentionPass : impl::RecognizeAttentionBase<RecognizeAttentionPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(recognize);
    simplifyIfAny<nn::SoftmaxOp>(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::transforms
