// Canonical forms of the ops that move data: none that does nothing, and no two in a row that one
// could do.
#include "ir/constants.h"
#include "ir/emit.h"

namespace quench::nn {
namespace {

mlir::LogicalResult bypassIf(bool redundant, mlir::Operation* op, mlir::PatternRewriter& rewriter) {
  if (redundant) {
    rewriter.replaceOp(op, op->getOperand(0));
  }
  return mlir::success(redundant);
}

bool keepsType(mlir::Operation* op) {
  return op->getOperand(0).getType() == op->getResultTypes()[0];
}

}  // namespace

mlir::LogicalResult ReshapeOp::canonicalize(ReshapeOp op, mlir::PatternRewriter& rewriter) {
  if (auto inner = op.getInput().getDefiningOp<ReshapeOp>()) {
    return replace(rewriter, op, op.spec(), inner.getInput());
  }
  return bypassIf(keepsType(op), op, rewriter);
}

mlir::LogicalResult TransposeOp::canonicalize(TransposeOp op, mlir::PatternRewriter& rewriter) {
  const ops::Ints permutation = op.spec().permutation;
  if (auto inner = op.getInput().getDefiningOp<TransposeOp>()) {
    return replace(rewriter, op,
                   ops::Transpose{ops::permute(inner.spec().permutation, permutation)},
                   inner.getInput());
  }
  return bypassIf(std::ranges::is_sorted(permutation), op, rewriter);
}

mlir::LogicalResult SliceOp::canonicalize(SliceOp op, mlir::PatternRewriter& rewriter) {
  ops::Slice slice = op.spec();
  if (auto inner = op.getInput().getDefiningOp<SliceOp>()) {
    const ops::Slice first = inner.spec();
    for (size_t axis = 0; axis < slice.steps.size(); ++axis) {
      slice.starts[axis] = first.starts[axis] + slice.starts[axis] * first.steps[axis];
      slice.steps[axis] =
          slice.shape[axis].bounds().high <= 1 ? 1 : slice.steps[axis] * first.steps[axis];
    }
    return replace(rewriter, op, slice, inner.getInput());
  }
  return bypassIf(keepsType(op) && slice.steps == ops::Ints(slice.steps.size(), 1), op, rewriter);
}

mlir::LogicalResult ConcatOp::canonicalize(ConcatOp op, mlir::PatternRewriter& rewriter) {
  const ops::Concat concat = op.spec();
  llvm::SmallVector<mlir::Value> parts;
  for (const mlir::Value input : op.getInputs()) {
    if (shapeOf(input)[concat.axis] != 0) {
      parts.push_back(input);
    }
  }
  if (!parts.empty() && parts.size() < op.getNumOperands()) {
    return replace(rewriter, op, concat, parts);
  }
  return bypassIf(op.getNumOperands() == 1, op, rewriter);
}

mlir::LogicalResult PadOp::canonicalize(PadOp op, mlir::PatternRewriter& rewriter) {
  return bypassIf(keepsType(op), op, rewriter);
}

mlir::LogicalResult BroadcastOp::canonicalize(BroadcastOp op, mlir::PatternRewriter& rewriter) {
  return bypassIf(keepsType(op), op, rewriter);
}

mlir::LogicalResult CastOp::canonicalize(CastOp op, mlir::PatternRewriter& rewriter) {
  return bypassIf(keepsType(op), op, rewriter);
}

mlir::LogicalResult ReduceOp::canonicalize(ReduceOp op, mlir::PatternRewriter& rewriter) {
  return bypassIf(keepsType(op) && !op.getRescale(), op, rewriter);
}

mlir::LogicalResult ResizeOp::canonicalize(ResizeOp op, mlir::PatternRewriter& rewriter) {
  const auto keepsPositions = [](float scale) { return scale == 0 || scale == 1; };
  return bypassIf(keepsType(op) && !op.getRescale() && llvm::all_of(op.getScales(), keepsPositions),
                  op, rewriter);
}

}  // namespace quench::nn
