// Exporters write an assignment to part of a tensor, as a streaming model's cache has, as a scatter
// that copies all of it, and read the parts back by slices. As slices and concats most of that
// cancels, and the memory plan can make views of the rest.
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_SIMPLIFYMOVEMENT
#include "transforms/passes.h.inc"

namespace {

/// Constant indices into an axis of `length`, counted from its start. Empty unless all are valid.
std::vector<int64_t> positionsOf(mlir::Value indices, const ops::Dim& length) {
  const std::optional<ops::TensorView> view = nn::constantOf(indices);
  std::vector<int64_t> positions;
  for (int64_t entry = 0; view && length.isConstant() && entry < view->size(); ++entry) {
    const double index = ops::elementAsDouble(*view, entry);
    const auto size = static_cast<double>(length.value());
    if (index < -size || index >= size) {
      return {};
    }
    positions.push_back(static_cast<int64_t>(index < 0 ? index + size : index));
  }
  return positions;
}

/// `count` positions along one axis of `shape`, and all of the other axes.
ops::Slice bandOf(const ops::Shape& shape, size_t axis, int64_t start, int64_t count,
                  int64_t step = 1) {
  ops::Slice slice{ops::Shape(shape.size(), 0), ops::Ints(shape.size(), 1), shape};
  slice.starts[axis] = start;
  slice.steps[axis] = step;
  slice.shape[axis] = count;
  return slice;
}

mlir::LogicalResult gatherAsSlice(nn::GatherOp op, mlir::PatternRewriter& rewriter) {
  const ops::Shape shape = nn::shapeOf(op.getInput());
  const int64_t axis = op.spec().axis;
  const std::vector<int64_t> positions = positionsOf(op.getIndices(), shape[axis]);
  const int64_t step = positions.size() > 1 ? positions[1] - positions[0] : 1;
  const auto isUneven = [&](int64_t one, int64_t next) { return next - one != step; };
  if (positions.empty() || step == 0 ||
      std::ranges::adjacent_find(positions, isUneven) != positions.end()) {
    return mlir::failure();
  }
  const mlir::Value band =
      nn::emit(rewriter, nn::withoutTensorName(op.getLoc()),
               bandOf(shape, axis, positions[0], std::ssize(positions), step), op.getInput());
  return nn::replace(rewriter, op, ops::Reshape{nn::shapeOf(op)}, band);
}

/// Positions `start` to `start + count` along one axis of a shape.
struct Band {
  ops::Shape shape;
  size_t axis;
  int64_t start;
  int64_t count;
};

/// The entries that `positions` name in ascending order, if they are the same run in each period.
std::optional<Band> bandAt(std::span<const int64_t> positions, const ops::Extents& shape) {
  const int64_t total = std::ssize(positions);
  int64_t run = 1;
  while (run < total && positions[run] == positions[0] + run) {
    ++run;
  }
  const int64_t period = run < total ? positions[run] - positions[0] : shape[0];
  for (int64_t entry = 0; entry < total; ++entry) {
    if (positions[entry] != positions[0] + entry / run * period + entry % run) {
      return std::nullopt;
    }
  }
  if (total % run != 0 || total / run * period != shape[0] || positions[0] + run > period) {
    return std::nullopt;
  }
  return Band{{total / run, period, ops::elementCount(shape) / shape[0]}, 1, positions[0], run};
}

/// The same elements as a band of `shape` if they are one, so that it can meet that shape's slices.
Band restated(const Band& band, const ops::Shape& shape) {
  const int64_t entry = band.shape[2].value();
  for (size_t axis = 0; ops::isStatic(shape) && axis < shape.size(); ++axis) {
    const int64_t step = ops::elementCount(std::span(shape).subspan(axis + 1)).value();
    if (shape[axis] != 1 && shape[axis] * step == band.shape[1] * entry &&
        band.start * entry % step == 0 && band.count * entry % step == 0) {
      return {shape, axis, band.start * entry / step, band.count * entry / step};
    }
  }
  return band;
}

mlir::LogicalResult scatterAsConcat(nn::ScatterOp op, mlir::PatternRewriter& rewriter) {
  const ops::TensorType type = nn::typeOf(op.getInput());
  if (op.spec().kind != ops::ScatterKind::replace || !ops::isStatic(type.shape) ||
      type.byteSize() == 0) {
    return mlir::failure();
  }
  const std::vector<int64_t> positions = positionsOf(op.getIndices(), type.shape[0]);
  const std::optional<Band> flat =
      positions.empty() ? std::nullopt : bandAt(positions, ops::extentsOf(type.shape));
  if (!flat) {
    return mlir::failure();
  }
  auto reshape = op.getInput().getDefiningOp<nn::ReshapeOp>();
  const auto [shape, axis, start, count] =
      restated(*flat, reshape ? nn::shapeOf(reshape.getInput()) : type.shape);
  const auto emit = [&](const ops::Op& spec, mlir::ValueRange operands) {
    return nn::emit(rewriter, nn::withoutTensorName(op.getLoc()), spec, operands);
  };
  const mlir::Value whole = emit(ops::Reshape{shape}, op.getInput());
  llvm::SmallVector<mlir::Value> parts;
  if (start > 0) {
    parts.push_back(emit(bandOf(shape, axis, 0, start), whole));
  }
  parts.push_back(emit(ops::Reshape{bandOf(shape, axis, start, count).shape}, op.getUpdates()));
  if (const int64_t rest = shape[axis].value() - start - count; rest > 0) {
    parts.push_back(emit(bandOf(shape, axis, start + count, rest), whole));
  }
  return nn::replace(rewriter, op, ops::Reshape{type.shape},
                     emit(ops::Concat{static_cast<int64_t>(axis)}, parts));
}

/// A slice takes from the parts of a concat instead, if it needs only one or the concat then goes.
mlir::LogicalResult sliceTheParts(nn::SliceOp op, mlir::PatternRewriter& rewriter) {
  auto concat = op.getInput().getDefiningOp<nn::ConcatOp>();
  const ops::Slice slice = op.spec();
  const int64_t axis = concat ? concat.spec().axis : 0;
  if (!concat || slice.steps[axis] != 1 || !slice.starts[axis].isConstant() ||
      !slice.shape[axis].isConstant() || !nn::shapeOf(concat)[axis].isConstant()) {
    return mlir::failure();
  }
  std::vector<std::pair<mlir::Value, ops::Slice>> pieces;
  int64_t start = slice.starts[axis].value();
  for (const mlir::Value part : concat.getInputs()) {
    const ops::Dim size = nn::shapeOf(part)[axis];
    if (!size.isConstant()) {
      return mlir::failure();
    }
    const int64_t first = std::max<int64_t>(start, 0);
    const int64_t end = std::min(start + slice.shape[axis].value(), size.value());
    if (first < end) {
      ops::Slice& piece = pieces.emplace_back(part, slice).second;
      piece.starts[axis] = first;
      piece.shape[axis] = end - first;
    }
    start -= size.value();
  }
  if (pieces.empty() || (pieces.size() > 1 && !concat->hasOneUse())) {
    return mlir::failure();
  }
  if (pieces.size() == 1) {
    return nn::replace(rewriter, op, pieces[0].second, pieces[0].first);
  }
  const auto parts = llvm::map_to_vector(pieces, [&](const auto& piece) {
    return nn::emit(rewriter, nn::withoutTensorName(op.getLoc()), piece.second, piece.first);
  });
  return nn::replace(rewriter, op, concat.spec(), parts);
}

/// A slice goes before a reshape that only adds or drops axes of size one, to meet what is there.
mlir::LogicalResult sliceBeforeReshape(nn::SliceOp op, mlir::PatternRewriter& rewriter) {
  auto reshape = op.getInput().getDefiningOp<nn::ReshapeOp>();
  if (!reshape || nn::typeOf(op).byteSize() == 0 || !ops::isStatic(nn::shapeOf(op)) ||
      !mlir::isa_and_present<nn::ConcatOp, nn::SliceOp>(reshape.getInput().getDefiningOp())) {
    return mlir::failure();
  }
  const ops::Slice slice = op.spec();
  const ops::Shape before = nn::shapeOf(reshape.getInput());
  const ops::Shape after = nn::shapeOf(reshape);
  ops::Slice early{ops::Shape(before.size(), 0), ops::Ints(before.size(), 1), before};
  size_t source = 0;
  for (size_t axis = 0; axis < after.size(); ++axis) {
    if (after[axis] == 1) {
      continue;
    }
    while (source < before.size() && before[source] == 1) {
      ++source;
    }
    if (source == before.size() || before[source] != after[axis]) {
      return mlir::failure();
    }
    early.starts[source] = slice.starts[axis];
    early.steps[source] = slice.steps[axis];
    early.shape[source++] = slice.shape[axis];
  }
  return nn::replace(
      rewriter, op, ops::Reshape{slice.shape},
      nn::emit(rewriter, nn::withoutTensorName(op.getLoc()), early, reshape.getInput()));
}

mlir::LogicalResult flattenConcats(nn::ConcatOp op, mlir::PatternRewriter& rewriter) {
  llvm::SmallVector<mlir::Value> parts;
  for (const mlir::Value part : op.getInputs()) {
    auto inner = part.getDefiningOp<nn::ConcatOp>();
    if (inner && inner->hasOneUse() && inner.spec().axis == op.spec().axis) {
      llvm::append_range(parts, inner.getInputs());
    } else {
      parts.push_back(part);
    }
  }
  // An unrolled loop can join thousands of parts one by one, which would take quadratic time.
  constexpr size_t kMostParts = 16;
  return parts.size() > op.getNumOperands() && parts.size() <= kMostParts
             ? nn::replace(rewriter, op, op.spec(), parts)
             : mlir::failure();
}

struct SimplifyMovementPass : impl::SimplifyMovementBase<SimplifyMovementPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(gatherAsSlice).add(scatterAsConcat).add(sliceTheParts).add(sliceBeforeReshape);
    patterns.add(flattenConcats);
    if (llvm::any_of(getOperation().getOps(),
                     llvm::IsaPred<nn::GatherOp, nn::ScatterOp, nn::SliceOp>)) {
      simplify(getOperation(), std::move(patterns));
    }
  }
};

}  // namespace
}  // namespace quench::transforms
