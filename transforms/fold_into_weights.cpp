// Work next to a convolution, linear layer or norm that its weights, bias or window can do for
// free.
#include <cmath>

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_FOLDINTOWEIGHTS
#include "transforms/passes.h.inc"

namespace {

using ops::BinaryKind;

/// Whether operands 1 and 2 are a factor and a bias in float, both with the output channels first.
bool isFloatWeighted(mlir::Operation* op) {
  if (!mlir::isa_and_present<nn::CoreOp>(op)) {
    return false;
  }
  const ops::Op spec = nn::specOf(op);
  return (ops::hasWeights(spec) && !ops::rescaleOf(spec)) || mlir::isa<nn::NormOp>(op);
}

/// As `perChannelConstant`, for the right operand of `op`. Its last axes may together be the
/// channels, as after a reshape into heads.
std::optional<std::vector<float>> channelValuesOf(nn::BinaryOp op, int64_t channels) {
  const std::optional<ops::TensorView> view = nn::constantOf(op.getRight());
  if (!view || view->size() != channels) {
    return perChannelConstant(op.getRight(), channels);
  }
  const ops::Shape shape = nn::shapeOf(op);
  const int64_t* first = llvm::find_if(view->shape, [](int64_t extent) { return extent != 1; });
  if (!std::equal(first, view->shape.end(), shape.begin() + (first - view->shape.begin()))) {
    return std::nullopt;
  }
  return std::vector<float>(view->as<float>().begin(), view->as<float>().end());
}

/// `weighted(x) ∘ c` for a per-channel constant `c`, perhaps with a reshape in between. Batch norm
/// is two of these.
mlir::LogicalResult foldChannelArithmetic(nn::BinaryOp op, mlir::PatternRewriter& rewriter) {
  const BinaryKind kind = op.spec().kind;
  const bool scales = kind == BinaryKind::mul || kind == BinaryKind::div;
  auto reshape = op.getLeft().getDefiningOp<nn::ReshapeOp>();
  mlir::Operation* weighted = (reshape ? reshape.getInput() : op.getLeft()).getDefiningOp();
  if ((!scales && kind != BinaryKind::add && kind != BinaryKind::sub) ||
      !isFloatWeighted(weighted) || !weighted->hasOneUse() || !op.getLeft().hasOneUse() ||
      op.getType() != op.getLeft().getType()) {
    return mlir::failure();
  }
  auto operands = llvm::to_vector(weighted->getOperands());
  const int64_t channels = nn::shapeOf(operands[1])[0].bounds().high;
  const auto constant = channelValuesOf(op, channels);
  const auto isSafe = [&](float value) {
    return std::isfinite(kind == BinaryKind::div ? 1 / value : value);
  };
  if (!constant || !llvm::all_of(*constant, isSafe) || !nn::constantOf(operands[2]) ||
      (scales && !nn::constantOf(operands[1]))) {
    return mlir::failure();
  }
  // The same op is applied to the bias and, if it scales, to the weights. Both then fold.
  for (mlir::Value& operand : llvm::MutableArrayRef(operands).drop_front(scales ? 1 : 2)) {
    ops::Extents shape(nn::shapeOf(operand).size(), 1);
    shape[0] = channels;
    const mlir::Value factors =
        nn::constant(rewriter, op.getLoc(), ops::Tensor::of(shape, *constant));
    operand = nn::emit(rewriter, op.getLoc(), op.spec(), {operand, factors});
  }
  const mlir::Location location = nn::mergeLocations({weighted->getLoc(), op.getLoc()});
  if (reshape) {
    return nn::replace(
        rewriter, op, reshape.spec(),
        nn::emit(rewriter, nn::withoutTensorName(location), nn::specOf(weighted), operands));
  }
  rewriter.replaceOp(op, nn::emit(rewriter, location, nn::specOf(weighted), operands));
  return mlir::success();
}

/// Adds the amounts of a Pad with the fill `neutral` to a window's own, and gives the Pad's input.
mlir::Value absorbPad(mlir::Value input, double neutral, ops::Window& window) {
  auto op = input.getDefiningOp<nn::PadOp>();
  if (!op || window.padding != ops::Padding::given || nn::scalarOf(op.getFill()) != neutral) {
    return nullptr;
  }
  const ops::Pad pad = op.spec();
  for (const auto& [amounts, pads] :
       {std::pair(&pad.before, &window.padsBefore), {&pad.after, &window.padsAfter}}) {
    if (pad.mode != ops::PadMode::constant || !ops::isStatic(*amounts) || amounts->front() != 0 ||
        amounts->back() != 0) {
      return nullptr;
    }
    for (size_t axis = 0; axis < pads->size(); ++axis) {
      (*pads)[axis] += (*amounts)[axis + 1].value();
      if ((*pads)[axis] > ops::kMaxWindowExtent) {
        return nullptr;
      }
    }
  }
  return op.getInput();
}

mlir::LogicalResult foldPadIntoConv(nn::ConvOp op, mlir::PatternRewriter& rewriter) {
  ops::Conv conv = op.spec();
  auto operands = llvm::to_vector(op->getOperands());
  operands[0] =
      absorbPad(operands[0], conv.rescale ? conv.rescale->inputZeroPoints[0] : 0, conv.window);
  return operands[0] ? nn::replace(rewriter, op, conv, operands) : mlir::failure();
}

mlir::LogicalResult foldPadIntoPool(nn::PoolOp op, mlir::PatternRewriter& rewriter) {
  ops::Pool pool = op.spec();
  const ops::Ints zeros(pool.size.size(), 0);
  const bool averages = pool.kind == ops::PoolKind::average;
  const bool padded = pool.window.padsBefore != zeros || pool.window.padsAfter != zeros;
  // With ceil mode, moving the input's end would change which windows exist.
  if (pool.rescale || pool.ceilMode || (averages && padded && !pool.countPadding)) {
    return mlir::failure();
  }
  pool.countPadding = averages;
  const mlir::Value input = absorbPad(
      op.getInput(), averages ? 0 : -std::numeric_limits<double>::infinity(), pool.window);
  return input ? nn::replace(rewriter, op, pool, input) : mlir::failure();
}

/// `linear(flatten(transpose(x)))` reorders the weights instead, as a classifier's head needs.
mlir::LogicalResult foldFlattening(nn::LinearOp op, mlir::PatternRewriter& rewriter) {
  auto flatten = op.getInput().getDefiningOp<nn::ReshapeOp>();
  auto transpose = flatten ? flatten.getInput().getDefiningOp<nn::TransposeOp>() : nullptr;
  if (!transpose || !nn::constantOf(op.getWeights())) {
    return mlir::failure();
  }
  const ops::Ints permutation = transpose.spec().permutation;
  const ops::Shape matrix = nn::shapeOf(op.getWeights());
  ops::Shape unflattened = nn::shapeOf(transpose);
  if (permutation[0] != 0 || ops::elementCount(std::span(unflattened).subspan(1)) != matrix[1]) {
    return mlir::failure();
  }
  unflattened[0] = matrix[0];
  const mlir::Location location = nn::withoutTensorName(flatten.getLoc());
  auto operands = llvm::to_vector(op->getOperands());
  operands[0] = nn::emit(rewriter, location, flatten.spec(), transpose.getInput());
  for (const ops::Op& step : {ops::Op(ops::Reshape{unflattened}),
                              ops::Op(ops::Transpose{ops::inversePermutation(permutation)}),
                              ops::Op(ops::Reshape{matrix})}) {
    operands[1] = nn::emit(rewriter, location, step, operands[1]);
  }
  return nn::replace(rewriter, op, op.spec(), operands);
}

struct FoldIntoWeightsPass : impl::FoldIntoWeightsBase<FoldIntoWeightsPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    addWeightFoldingPatterns(patterns);
    simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace

std::optional<std::vector<float>> perChannelConstant(mlir::Value value, int64_t channels) {
  const std::optional<ops::TensorView> view = nn::constantOf(value);
  if (!view || view->element != ops::ElementType::f32) {
    return std::nullopt;
  }
  const std::span<const float> values = view->as<float>();
  if (values.size() == 1) {
    return std::vector<float>(channels, values[0]);
  }
  if (view->size() != channels || view->shape.back() != channels) {
    return std::nullopt;
  }
  return std::vector<float>(values.begin(), values.end());
}

void addWeightFoldingPatterns(mlir::RewritePatternSet& patterns) {
  patterns.add(foldChannelArithmetic).add(foldPadIntoConv).add(foldPadIntoPool).add(foldFlattening);
}

}  // namespace quench::transforms
