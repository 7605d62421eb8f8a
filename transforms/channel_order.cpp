#include "transforms/channel_order.h"

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"

namespace quench::transforms {
namespace {

bool isDenseFloatConv(nn::ConvOp op) {
  const std::optional<ops::TensorView> weights = nn::constantOf(op.getWeights());
  return op.spec().groups == 1 && weights && weights->element == ops::ElementType::f32 &&
         weights->size() > 0 && nn::constantOf(op.getBias());
}

/// The last axes of `split`, if there are several that together are the last axis of `whole`.
std::optional<ops::Shape> factorsOfChannels(const ops::Shape& whole, const ops::Shape& split) {
  if (!ops::isStatic(split) || !ops::isStatic(whole)) {
    return std::nullopt;
  }
  for (size_t count = 1; count <= split.size(); ++count) {
    const ops::Shape factors(split.end() - count, split.end());
    if (ops::elementCount(factors) == whole.back()) {
      return count > 1 ? std::optional(factors) : std::nullopt;
    }
  }
  return std::nullopt;
}

/// Takes one axis of a constant as `factors`, and transposes those.
mlir::Value reorder(mlir::PatternRewriter& rewriter, mlir::Value constant, size_t axis,
                    const ops::Shape& factors, const ops::Ints& order) {
  const ops::Shape shape = nn::shapeOf(constant);
  ops::Shape split = factors;
  split.insert(0, ops::elementCount(std::span(shape).first(axis)));
  split.push_back(ops::elementCount(std::span(shape).subspan(axis + 1)));
  ops::Ints permutation = ops::identityPermutation(split.size());
  std::ranges::transform(order, permutation.begin() + 1, [](int64_t from) { return from + 1; });
  for (const ops::Op& op : {ops::Op(ops::Reshape{split}), ops::Op(ops::Transpose{permutation}),
                            ops::Op(ops::Reshape{shape})}) {
    constant = nn::emit(rewriter, constant.getLoc(), op, constant);
  }
  return constant;
}

/// A permutation of `rank` axes that puts the last ones in `order`.
ops::Ints onLastAxes(size_t rank, const ops::Ints& order) {
  ops::Ints permutation = ops::identityPermutation(rank - order.size());
  for (const int64_t from : order) {
    permutation.push_back(rank - order.size() + from);
  }
  return permutation;
}

bool isWorthReordering(const ops::Ints& order) {
  return !std::ranges::is_sorted(order) && order.size() + 2 <= ops::kMaxRank;
}

/// A convolution, perhaps with an activation, makes its channels in the order that they end up in.
mlir::LogicalResult reorderOutputs(nn::TransposeOp op, mlir::PatternRewriter& rewriter) {
  auto reshape = op.getInput().getDefiningOp<nn::ReshapeOp>();
  if (!reshape || !reshape->hasOneUse() || !reshape.getInput().hasOneUse()) {
    return mlir::failure();
  }
  auto activation = reshape.getInput().getDefiningOp<nn::UnaryOp>();
  auto conv = (activation ? activation.getInput() : reshape.getInput()).getDefiningOp<nn::ConvOp>();
  const ops::Shape split = nn::shapeOf(reshape);
  if (!conv || !conv->hasOneUse() || !isDenseFloatConv(conv)) {
    return mlir::failure();
  }
  const std::optional<ops::Shape> factors = factorsOfChannels(nn::shapeOf(conv), split);
  const ops::Ints permutation = op.spec().permutation;
  ops::Ints order;
  for (const int64_t from : permutation) {
    if (factors && from >= std::ssize(split) - std::ssize(*factors)) {
      order.push_back(from - std::ssize(split) + std::ssize(*factors));
    }
  }
  if (!isWorthReordering(order)) {
    return mlir::failure();
  }
  const auto emit = [&](mlir::Operation* old, const ops::Op& spec, mlir::ValueRange operands) {
    return nn::emit(rewriter, nn::withoutTensorName(old->getLoc()), spec, operands);
  };
  mlir::Value result =
      emit(conv, conv.spec(),
           {conv.getInput(), reorder(rewriter, conv.getWeights(), 0, *factors, order),
            reorder(rewriter, conv.getBias(), 0, *factors, order)});
  result = activation ? emit(activation, activation.spec(), result) : result;
  const ops::Ints done = onLastAxes(split.size(), order);
  result = emit(reshape, ops::Reshape{ops::permute(split, done)}, result);
  return nn::replace(rewriter, op,
                     ops::Transpose{ops::permute(ops::inversePermutation(done), permutation)},
                     result);
}

/// A convolution takes its channels in the order that they come in.
mlir::LogicalResult reorderInputs(nn::ConvOp op, mlir::PatternRewriter& rewriter) {
  auto reshape = op.getInput().getDefiningOp<nn::ReshapeOp>();
  auto transpose = reshape ? reshape.getInput().getDefiningOp<nn::TransposeOp>() : nullptr;
  if (!transpose || !reshape->hasOneUse() || !transpose->hasOneUse() || !isDenseFloatConv(op)) {
    return mlir::failure();
  }
  const std::optional<ops::Shape> factors =
      factorsOfChannels(nn::shapeOf(reshape), nn::shapeOf(transpose));
  if (!factors) {
    return mlir::failure();
  }
  const ops::Ints permutation = transpose.spec().permutation;
  const int64_t* sources = permutation.end() - factors->size();
  ops::Ints order = ops::identityPermutation(factors->size());
  std::ranges::sort(order, {}, [&](int64_t factor) { return sources[factor]; });
  if (!isWorthReordering(order)) {
    return mlir::failure();
  }
  const mlir::Location location = nn::withoutTensorName(transpose.getLoc());
  const ops::Transpose rest{ops::permute(permutation, onLastAxes(permutation.size(), order))};
  const mlir::Value input = nn::emit(rewriter, location, reshape.spec(),
                                     nn::emit(rewriter, location, rest, transpose.getInput()));
  const size_t lastAxis = nn::shapeOf(op.getWeights()).size() - 1;
  return nn::replace(
      rewriter, op, op.spec(),
      {input, reorder(rewriter, op.getWeights(), lastAxis, *factors, order), op.getBias()});
}

}  // namespace

void addChannelOrderPatterns(mlir::RewritePatternSet& patterns) {
  patterns.add(reorderOutputs).add(reorderInputs);
}

}  // namespace quench::transforms
