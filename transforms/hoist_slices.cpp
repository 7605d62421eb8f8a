#include "transforms/hoist_slices.h"

#include "ir/emit.h"
#include "ir/origin.h"

namespace quench::transforms {
namespace {

/// Positions along one axis other than the last, and all of the rest.
struct Rows {
  size_t axis;
  ops::Dim start;
  int64_t step;
  ops::Dim count;
  /// Of the axis that they are taken from.
  ops::Dim length;

  bool operator==(const Rows&) const = default;
};

/// Only a slice that drops half its input repays the copies that it may leave further up.
std::optional<Rows> rowsOf(mlir::Operation* op) {
  auto slice = mlir::dyn_cast<nn::SliceOp>(op);
  if (!slice) {
    return std::nullopt;
  }
  const auto [starts, steps, shape] = slice.spec();
  const ops::Shape whole = nn::shapeOf(slice.getInput());
  std::optional<Rows> rows;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    if (shape[axis] == whole[axis] && starts[axis] == 0 && steps[axis] == 1) {
      continue;
    }
    if (rows || axis + 1 == whole.size() || shape[axis].bounds().low < 1 ||
        2 * shape[axis].bounds().high > whole[axis].bounds().high) {
      return std::nullopt;
    }
    rows = {axis, starts[axis], steps[axis], shape[axis], whole[axis]};
  }
  return rows;
}

/// For each operand that has the result's rows, its number and their axis in it.
using RowOperands = llvm::SmallVector<std::pair<unsigned, size_t>>;

/// Empty unless the op computes each of those rows from the same rows of its operands.
RowOperands rowOperandsOf(mlir::Operation* op, size_t axis) {
  if (mlir::isa<nn::UnaryOp, nn::LinearOp, nn::NormOp>(op)) {
    return {{0, axis}};
  }
  if (mlir::isa<nn::BinaryOp>(op)) {
    return {{0, axis}, {1, axis}};
  }
  if (auto attention = mlir::dyn_cast<nn::AttentionOp>(op); attention && axis == 1) {
    return attention.getMask() ? RowOperands{{0, 1}, {3, 2}} : RowOperands{{0, 1}};
  }
  if (auto reshape = mlir::dyn_cast<nn::ReshapeOp>(op)) {
    const ops::Shape before = nn::shapeOf(reshape.getInput());
    const ops::Shape after = nn::shapeOf(reshape);
    if (axis + 1 < before.size() && std::equal(after.begin(), &after[axis + 1], before.begin())) {
      return {{0, axis}};
    }
  }
  return {};
}

mlir::LogicalResult hoist(nn::SliceOp slice, mlir::PatternRewriter& rewriter) {
  const std::optional<Rows> rows = rowsOf(slice);
  mlir::Operation* op = slice.getInput().getDefiningOp();
  if (!rows || !op ||
      !llvm::all_of(op->getUsers(), [&](mlir::Operation* user) { return rowsOf(user) == rows; })) {
    return mlir::failure();
  }
  const RowOperands sliced = rowOperandsOf(op, rows->axis);
  auto operands = llvm::to_vector(op->getOperands());
  // An op behind a dequantize must stay next to it, to become an integer op.
  const auto allows = [&](const std::pair<unsigned, size_t>& each) {
    const mlir::Value operand = operands[each.first];
    const ops::Dim length = nn::shapeOf(operand)[each.second];
    return (length == rows->length || length == 1) && !operand.getDefiningOp<nn::DequantizeOp>();
  };
  if (sliced.empty() || !llvm::all_of(sliced, allows)) {
    return mlir::failure();
  }

  // At the first of the slices, any symbol in them is known and none has been read yet.
  const auto users = llvm::to_vector(op->getUsers());
  rewriter.setInsertionPoint(*llvm::min_element(
      users, [](mlir::Operation* a, mlir::Operation* b) { return a->isBeforeInBlock(b); }));
  for (const auto& [index, axis] : sliced) {
    const ops::Shape shape = nn::shapeOf(operands[index]);
    if (shape[axis] != 1) {
      ops::Slice early{ops::Shape(shape.size(), 0), ops::Ints(shape.size(), 1), shape};
      early.starts[axis] = rows->start;
      early.steps[axis] = rows->step;
      early.shape[axis] = rows->count;
      operands[index] =
          nn::emit(rewriter, nn::withoutTensorName(slice.getLoc()), early, operands[index]);
    }
  }
  const ops::Op spec =
      mlir::isa<nn::ReshapeOp>(op) ? ops::Reshape{nn::shapeOf(slice)} : nn::specOf(op);
  const mlir::Location location =
      nn::withTensorName(op->getLoc(), nn::tensorNameOf(slice.getLoc()));
  const mlir::Value result = nn::emit(rewriter, location, spec, operands);
  for (mlir::Operation* user : users) {
    rewriter.replaceOp(user, result);
  }
  rewriter.eraseOp(op);
  return mlir::success();
}

}  // namespace

void addSliceHoistingPatterns(mlir::RewritePatternSet& patterns) { patterns.add(hoist); }

}  // namespace quench::transforms
