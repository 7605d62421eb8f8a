// Attention between its two forms: one op, and the products and softmax that it consists of.
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/matching.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_RECOGNIZEATTENTION
#define GEN_PASS_DEF_EXPANDATTENTION
#include "transforms/passes.h.inc"

namespace {

const ops::Transpose kSwapMatrixAxes{{0, 1, 3, 2}};

/// Looks through products with scalars, and multiplies `scale` by them.
mlir::Value withoutScaling(mlir::Value value, double& scale) {
  for (auto step = affineOf(value); step && step->offset == 0 && value.hasOneUse();
       step = affineOf(value)) {
    scale *= step->slope;
    value = step->input;
  }
  return value;
}

/// A float product of rank 4 whose batch axes do not broadcast.
nn::MatMulOp productOf(mlir::Value value) {
  auto op = value.getDefiningOp<nn::MatMulOp>();
  if (!op || nn::typeOf(op.getLeft()).element != ops::ElementType::f32) {
    return nullptr;
  }
  const ops::Shape left = nn::shapeOf(op.getLeft());
  const ops::Shape right = nn::shapeOf(op.getRight());
  return left.size() == 4 && left[0] == right[0] && left[1] == right[1] ? op : nullptr;
}

/// Replaces `op`, which is `softmax(scores + mask) * value`. The mask may be null.
mlir::LogicalResult recognizeScores(nn::MatMulOp op, mlir::Value scores, mlir::Value mask,
                                    mlir::PatternRewriter& rewriter) {
  double scale = 1;
  nn::MatMulOp product = productOf(withoutScaling(scores, scale));
  if (!product || !product->hasOneUse() || product.getType() != op.getLeft().getType()) {
    return mlir::failure();
  }
  llvm::SmallVector<mlir::Value> operands{withoutScaling(product.getLeft(), scale),
                                          withoutScaling(product.getRight(), scale), op.getRight()};
  if (mask) {
    operands.push_back(mask);
  }
  if (!std::isnormal(static_cast<float>(scale)) || !nn::shapeOf(op)[1].isConstant() ||
      nn::typeOf(product).byteSize() == 0) {
    return mlir::failure();
  }
  const mlir::Location location = locationBetween(operands, op);
  operands[1] = nn::emit(rewriter, nn::withoutTensorName(location), kSwapMatrixAxes, operands[1]);
  rewriter.replaceOp(
      op, nn::emit(rewriter, location, ops::Attention{static_cast<float>(scale)}, operands));
  return mlir::success();
}

mlir::LogicalResult recognize(nn::MatMulOp op, mlir::PatternRewriter& rewriter) {
  auto softmax = op.getLeft().getDefiningOp<nn::SoftmaxOp>();
  if (!productOf(op) || !softmax || softmax.spec().axis != 3 || !softmax->hasOneUse() ||
      !softmax.getInput().hasOneUse()) {
    return mlir::failure();
  }
  nn::BinaryOp sum = binaryOf(softmax.getInput(), ops::BinaryKind::add);
  if (!sum) {
    return recognizeScores(op, softmax.getInput(), nullptr, rewriter);
  }
  return mlir::success(llvm::any_of(eitherOrder(sum), [&](const auto& terms) {
    return succeeded(recognizeScores(op, terms.first, terms.second, rewriter));
  }));
}

/// The scale goes on the query or on the scores, whichever has fewer elements. The heads that share
/// a key are the rows of one product, so no key or value is repeated.
mlir::LogicalResult expand(nn::AttentionOp op, mlir::PatternRewriter& rewriter) {
  const mlir::Location location = nn::withoutTensorName(op.getLoc());
  const auto emit = [&](const ops::Op& spec, mlir::ValueRange operands) {
    return nn::emit(rewriter, location, spec, operands);
  };
  const ops::Shape query = nn::shapeOf(op.getQuery());
  const ops::Shape key = nn::shapeOf(op.getKey());
  const auto byKeyHead = [&](mlir::Value value) {
    const ops::Dim rows = query[2] * (query[1].value() / key[1].value());
    return emit(ops::Reshape{{query[0], key[1], rows, nn::shapeOf(value)[3]}}, value);
  };
  const bool scalesQuery = key[3].bounds().high <= key[2].bounds().high;
  const auto scaledIf = [&](bool condition, mlir::Value value) {
    return emit(
        ops::Binary{ops::BinaryKind::mul},
        {value, nn::scalarConstant(rewriter, location, condition ? op.spec().scale : 1, 4)});
  };

  mlir::Value scores = emit(ops::MatMul{}, {byKeyHead(scaledIf(scalesQuery, op.getQuery())),
                                            emit(kSwapMatrixAxes, op.getKey())});
  scores = emit(ops::Reshape{{query[0], query[1], query[2], key[2]}}, scores);
  scores = scaledIf(!scalesQuery, scores);
  if (op.getMask()) {
    scores = emit(ops::Binary{ops::BinaryKind::add}, {scores, op.getMask()});
  }
  const mlir::Value weights = byKeyHead(emit(ops::Softmax{3}, scores));
  const mlir::Value result =
      nn::emit(rewriter, op.getLoc(), ops::MatMul{}, {weights, op.getValue()});
  return nn::replace(rewriter, op, ops::Reshape{nn::shapeOf(op)}, result);
}

struct RecognizeAttentionPass : impl::RecognizeAttentionBase<RecognizeAttentionPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(recognize);
    simplifyIfAny<nn::SoftmaxOp>(getOperation(), std::move(patterns));
  }
};

struct ExpandAttentionPass : impl::ExpandAttentionBase<ExpandAttentionPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(expand);
    simplifyIfAny<nn::AttentionOp>(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::transforms
