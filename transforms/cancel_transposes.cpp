// One walk from inputs to outputs, in which each op takes the transposes on its operands and emits
// one on its result instead. A single walk takes linear time and cannot oscillate, as patterns that
// move transposes both ways can.
#include "ir/axis_order.h"
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_CANCELTRANSPOSES
#include "transforms/passes.h.inc"

namespace {

/// A value as the transpose of one that is not itself a transpose.
struct Transposed {
  mlir::Value source;
  ops::Ints permutation;

  explicit Transposed(mlir::Value value)
      : source(value), permutation(ops::identityPermutation(nn::shapeOf(value).size())) {
    while (auto op = source.getDefiningOp<nn::TransposeOp>()) {
      permutation = ops::permute(op.spec().permutation, permutation);
      source = op.getInput();
    }
  }

  Transposed then(const ops::Ints& next) const {
    Transposed both = *this;
    both.permutation = ops::permute(permutation, next);
    return both;
  }

  bool isIdentity() const { return std::ranges::is_sorted(permutation); }

  /// The elements that move at run time.
  int64_t cost() const {
    const ops::Shape shape = nn::shapeOf(source);
    const bool free = source.getDefiningOp<nn::ConstantOp>() || nn::movesNoData(shape, permutation);
    return free ? 0 : ops::elementCount(ops::extentsOf(shape));
  }

  mlir::Value emit(mlir::OpBuilder& builder, mlir::Location location) const {
    return isIdentity() ? source
                        : nn::emit(builder, nn::withoutTensorName(location),
                                   ops::Transpose{permutation}, source);
  }
};

/// Runs the op in the axis order of one of its operands, unless that takes more transposing.
void sinkThrough(nn::LayoutAgnostic op, mlir::IRRewriter& rewriter) {
  const auto data = llvm::map_to_vector<2>(mlir::cast<nn::CoreOp>(*op).getDataOperands(),
                                           [](mlir::Value operand) { return Transposed(operand); });
  std::optional<ops::Ints> best;
  int64_t bestSaving = -1;
  llvm::SmallVector<ops::Ints, 2> tried;
  for (const Transposed& candidate : data) {
    if (candidate.isIdentity() || llvm::is_contained(tried, candidate.permutation)) {
      continue;
    }
    tried.push_back(candidate.permutation);
    int64_t saving = 0;
    for (const Transposed& operand : data) {
      saving +=
          operand.cost() - operand.then(ops::inversePermutation(candidate.permutation)).cost();
    }
    if (saving > bestSaving) {
      best = candidate.permutation;
      bestSaving = saving;
    }
  }
  if (!best) {
    return;
  }
  auto operands = llvm::to_vector(op->getOperands());
  for (const auto& [operand, transposed] : llvm::zip(operands, data)) {
    operand = transposed.then(ops::inversePermutation(*best)).emit(rewriter, op.getLoc());
  }
  const mlir::Value result = nn::emit(rewriter, op.getLoc(), op.beforeTranspose(*best), operands);
  rewriter.replaceOp(op, Transposed(result).then(*best).emit(rewriter, op.getLoc()));
}

void sinkThrough(nn::ReshapeOp op, mlir::IRRewriter& rewriter) {
  const Transposed input(op.getInput());
  if (input.isIdentity()) {
    return;
  }
  if (const auto swapped =
          nn::reshapeFirst(nn::shapeOf(input.source), input.permutation, nn::shapeOf(op))) {
    const mlir::Value reshaped =
        nn::emit(rewriter, op.getLoc(), ops::Reshape{swapped->shape}, input.source);
    rewriter.replaceOp(op,
                       Transposed(reshaped).then(swapped->permutation).emit(rewriter, op.getLoc()));
  }
}

/// The axis that `op` splits in two, if a transpose then swaps those and a reshape joins them
/// again.
std::optional<size_t> shuffledAxisOf(nn::ReshapeOp op) {
  auto swap = op->hasOneUse() ? mlir::dyn_cast<nn::TransposeOp>(*op->user_begin()) : nullptr;
  auto join =
      swap && swap->hasOneUse() ? mlir::dyn_cast<nn::ReshapeOp>(*swap->user_begin()) : nullptr;
  const ops::Shape whole = nn::shapeOf(op.getInput());
  if (!join || nn::shapeOf(join) != whole || nn::shapeOf(op).size() != whole.size() + 1) {
    return std::nullopt;
  }
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    ops::Ints permutation = ops::identityPermutation(whole.size() + 1);
    std::swap(permutation[axis], permutation[axis + 1]);
    ops::Shape joined = nn::shapeOf(op);
    joined.erase(axis);
    joined[axis] = whole[axis];
    if (swap.spec().permutation == permutation && joined == whole) {
      return axis;
    }
  }
  return std::nullopt;
}

/// Shuffles the channels where the input has them. The old ops are left for dead.
bool sinkThroughShuffle(nn::ReshapeOp op, mlir::IRRewriter& rewriter) {
  const Transposed input(op.getInput());
  const std::optional<size_t> shuffled = shuffledAxisOf(op);
  if (input.isIdentity() || !shuffled) {
    return false;
  }
  const size_t axis = input.permutation[*shuffled];
  const ops::Shape whole = nn::shapeOf(input.source);
  ops::Shape split = whole;
  split[axis] = nn::shapeOf(op)[*shuffled + 1];
  split.insert(axis, nn::shapeOf(op)[*shuffled]);
  ops::Ints permutation = ops::identityPermutation(split.size());
  std::swap(permutation[axis], permutation[axis + 1]);
  mlir::Operation* join = *op->user_begin()->user_begin();
  const mlir::Location inner = nn::withoutTensorName(join->getLoc());
  mlir::Value result = nn::emit(rewriter, inner, ops::Reshape{split}, input.source);
  result = nn::emit(rewriter, inner, ops::Transpose{permutation}, result);
  result = nn::emit(rewriter, join->getLoc(), ops::Reshape{whole}, result);
  rewriter.replaceAllUsesWith(
      join->getResult(0),
      Transposed(result).then(input.permutation).emit(rewriter, join->getLoc()));
  return true;
}

/// Merges a transpose with those before it. One that is stuck behind a reshape, as in depth to
/// space, may still be met by going up through that reshape.
void mergeUpwards(nn::TransposeOp op, mlir::IRRewriter& rewriter) {
  const Transposed whole(op);
  auto reshape = whole.source.getDefiningOp<nn::ReshapeOp>();
  if (reshape && !whole.isIdentity() && reshape.getInput().getDefiningOp<nn::TransposeOp>()) {
    // Read backwards, this is a transpose and then a reshape.
    const ops::Shape result = nn::shapeOf(op);
    if (const auto swapped = nn::reshapeFirst(result, ops::inversePermutation(whole.permutation),
                                              nn::shapeOf(reshape.getInput()))) {
      const mlir::Value merged = Transposed(reshape.getInput())
                                     .then(ops::inversePermutation(swapped->permutation))
                                     .emit(rewriter, op.getLoc());
      (void)nn::replace(rewriter, op, ops::Reshape{result}, merged);
      return;
    }
  }
  if (whole.source != op.getInput()) {
    rewriter.replaceOp(op, whole.emit(rewriter, op.getLoc()));
  }
}

/// This waits until the walk is over, because a reshape no longer tells which axis is which.
mlir::LogicalResult reshapeInstead(nn::TransposeOp op, mlir::PatternRewriter& rewriter) {
  if (!nn::movesNoData(nn::shapeOf(op.getInput()), op.spec().permutation)) {
    return mlir::failure();
  }
  return nn::replace(rewriter, op, ops::Reshape{nn::shapeOf(op)}, op.getInput());
}

struct CancelTransposesPass : impl::CancelTransposesBase<CancelTransposesPass> {
  void runOnOperation() override {
    mlir::IRRewriter rewriter(&getContext());
    for (mlir::Operation& op : llvm::make_early_inc_range(getOperation().getOps())) {
      rewriter.setInsertionPoint(&op);
      if (auto agnostic = mlir::dyn_cast<nn::LayoutAgnostic>(op)) {
        sinkThrough(agnostic, rewriter);
      } else if (auto reshape = mlir::dyn_cast<nn::ReshapeOp>(op)) {
        if (!sinkThroughShuffle(reshape, rewriter)) {
          sinkThrough(reshape, rewriter);
        }
      } else if (auto transpose = mlir::dyn_cast<nn::TransposeOp>(op)) {
        mergeUpwards(transpose, rewriter);
      }
    }
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(reshapeInstead);
    simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::transforms
