// Layers that a cheaper one can stand for, with other weights.
#include <cmath>

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/channel_order.h"
#include "transforms/hoist_slices.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_SIMPLIFYLAYERS
#include "transforms/passes.h.inc"

namespace {

bool hasFloatWeights(mlir::Operation* op) {
  const std::optional<ops::TensorView> weights = nn::constantOf(op->getOperand(1));
  return weights && weights->element == ops::ElementType::f32 && weights->size() > 0;
}

/// With no stride, a transposed convolution is an ordinary one with its taps reversed.
mlir::LogicalResult unstridedAsConv(nn::ConvTransposeOp op, mlir::PatternRewriter& rewriter) {
  ops::Window window = op.spec().window;
  if (!hasFloatWeights(op) || window.padding != ops::Padding::given) {
    return mlir::failure();
  }
  const ops::Shape shape = nn::shapeOf(op.getWeights());
  ops::Slice reversal{ops::Shape(shape.size(), 0), ops::Ints(shape.size(), 1), shape};
  for (size_t axis = 0; axis < window.strides.size(); ++axis) {
    const int64_t last = shape[axis + 1].value() - 1;
    for (int64_t* pad : {&window.padsBefore[axis], &window.padsAfter[axis]}) {
      *pad = last * window.dilations[axis] - *pad;
      if (window.strides[axis] != 1 || *pad < 0 || *pad > ops::kMaxWindowExtent) {
        return mlir::failure();
      }
    }
    reversal.starts[axis + 1] = last;
    reversal.steps[axis + 1] = -1;
  }
  const mlir::Value weights =
      nn::emit(rewriter, op.getWeights().getLoc(), reversal, op.getWeights());
  return nn::replace(rewriter, op, ops::Conv{window, op.spec().groups},
                     {op.getInput(), weights, op.getBias()});
}

/// A channels-last image whose channels are the pixels of each block of another image.
struct Blocks {
  mlir::Value source;
  /// Takes the source to channels-last.
  ops::Ints permutation;
  /// For each spatial axis.
  ops::Ints size;
  /// Where in a block each group of channels comes from.
  std::vector<ops::Ints> offsets;
};

/// Matches a concat of strided slices, one for each place in a block, as YOLO's Focus layer is.
std::optional<Blocks> blocksOf(mlir::Value image) {
  auto transpose = image.getDefiningOp<nn::TransposeOp>();
  Blocks blocks{.permutation = transpose ? transpose.spec().permutation
                                         : ops::identityPermutation(nn::shapeOf(image).size())};
  auto concat = (transpose ? transpose.getInput() : image).getDefiningOp<nn::ConcatOp>();
  auto first = concat ? concat.getInputs()[0].getDefiningOp<nn::SliceOp>() : nullptr;
  if (!first || !image.hasOneUse() || !concat->hasOneUse() ||
      concat.spec().axis != blocks.permutation.back()) {
    return std::nullopt;
  }
  blocks.source = first.getInput();
  const ops::Shape whole = nn::shapeOf(blocks.source);
  const ops::Ints steps = ops::permute(first.spec().steps, blocks.permutation);
  const auto spatial = [](const ops::Ints& list) {
    return ops::Ints(list.begin() + 1, list.end() - 1);
  };
  blocks.size = spatial(steps);
  for (const mlir::Value part : concat.getInputs()) {
    auto op = part.getDefiningOp<nn::SliceOp>();
    if (!op || op.getInput() != blocks.source || op.spec().steps != first.spec().steps ||
        !ops::isStatic(op.spec().starts)) {
      return std::nullopt;
    }
    const ops::Slice slice = op.spec();
    for (const auto& [start, step, size, all] :
         llvm::zip(slice.starts, slice.steps, slice.shape, whole)) {
      if (start.value() >= step || size * step != all) {
        return std::nullopt;
      }
    }
    blocks.offsets.push_back(
        spatial(ops::permute(ops::extentsOf(slice.starts), blocks.permutation)));
  }
  const bool isComplete = std::ssize(blocks.offsets) == ops::elementCount(blocks.size);
  return isComplete && steps.front() == 1 && steps.back() == 1 ? std::optional(blocks)
                                                               : std::nullopt;
}

/// Moves each group of input channels to its place within the block that its tap has become.
ops::Tensor spreadOverBlocks(const ops::TensorView& weights, const Blocks& blocks) {
  ops::Extents shape = weights.shape;
  shape.back() /= std::ssize(blocks.offsets);
  for (size_t axis = 0; axis < blocks.size.size(); ++axis) {
    shape[axis + 1] *= blocks.size[axis];
  }
  ops::Tensor spread(weights.element, shape);
  const ops::Ints strides = ops::stridesOf(shape);
  for (int64_t index = 0; index < weights.size(); ++index) {
    const ops::Ints& offset = blocks.offsets[index % weights.shape.back() / shape.back()];
    int64_t place = index % shape.back();
    int64_t rest = index / weights.shape.back();
    for (size_t axis = offset.size(); axis > 0; rest /= weights.shape[axis--]) {
      place +=
          (rest % weights.shape[axis] * blocks.size[axis - 1] + offset[axis - 1]) * strides[axis];
    }
    spread.as<float>()[rest * strides[0] + place] += weights.as<float>()[index];
  }
  return spread;
}

/// A convolution of blocks is one of the image itself, with a larger kernel and stride.
mlir::LogicalResult convolveWithoutBlocks(nn::ConvOp op, mlir::PatternRewriter& rewriter) {
  const std::optional<Blocks> blocks = blocksOf(op.getInput());
  ops::Conv conv = op.spec();
  ops::Window& window = conv.window;
  if (!blocks || !hasFloatWeights(op) || conv.groups != 1 ||
      window.padding != ops::Padding::given ||
      window.dilations != ops::Ints(window.dilations.size(), 1)) {
    return mlir::failure();
  }
  for (const auto& [axis, size] : llvm::enumerate(blocks->size)) {
    int64_t taps = nn::shapeOf(op.getWeights())[axis + 1].value();
    for (int64_t* extent :
         {&taps, &window.strides[axis], &window.padsBefore[axis], &window.padsAfter[axis]}) {
      *extent *= size;
      if (*extent > ops::kMaxWindowExtent) {
        return mlir::failure();
      }
    }
  }
  const mlir::Value image = nn::emit(rewriter, nn::withoutTensorName(op.getLoc()),
                                     ops::Transpose{blocks->permutation}, blocks->source);
  const mlir::Value weights =
      nn::constant(rewriter, op.getWeights().getLoc(),
                   spreadOverBlocks(*nn::constantOf(op.getWeights()), *blocks));
  return nn::replace(rewriter, op, conv, {image, weights, op.getBias()});
}

/// The signed integers that `value` encodes along its last axis, as `indices == [0, 1, 2, ...]`.
mlir::Value oneHotIndicesOf(mlir::Value value) {
  auto cast = value.getDefiningOp<nn::CastOp>();
  auto compare = cast ? cast.getInput().getDefiningOp<nn::CompareOp>() : nullptr;
  if (!compare || compare.spec().kind != ops::CompareKind::equal) {
    return nullptr;
  }
  for (const size_t side : {0, 1}) {
    const std::optional<ops::TensorView> classes = nn::constantOf(compare->getOperand(side));
    const mlir::Value indices = compare->getOperand(1 - side);
    const auto counts = [&](int64_t index) {
      return ops::elementAsDouble(*classes, index) == static_cast<double>(index);
    };
    if (classes && classes->size() == classes->shape.back() && nn::shapeOf(indices).back() == 1 &&
        llvm::is_contained({ops::ElementType::i32, ops::ElementType::i64}, classes->element) &&
        llvm::all_of(llvm::seq(classes->size()), counts)) {
      return indices;
    }
  }
  return nullptr;
}

/// A linear layer on one-hot rows looks its results up. The table has one more row, with only the
/// bias, which an index of no class reaches once it is limited to -1 or the number of classes.
mlir::LogicalResult oneHotAsGather(nn::LinearOp op, mlir::PatternRewriter& rewriter) {
  mlir::Value indices = oneHotIndicesOf(op.getInput());
  if (!indices || !hasFloatWeights(op) || !nn::constantOf(op.getBias()) ||
      !llvm::all_of(nn::constantOf(op.getWeights())->as<float>(),
                    [](float weight) { return std::isfinite(weight); })) {
    return mlir::failure();
  }
  const mlir::Location location = nn::withoutTensorName(op.getLoc());
  const auto emit = [&](const ops::Op& spec, mlir::ValueRange operands) {
    return nn::emit(rewriter, location, spec, operands);
  };
  const ops::Shape matrix = nn::shapeOf(op.getWeights());
  const mlir::Value bias = emit(ops::Reshape{{1, matrix[0]}}, op.getBias());
  const mlir::Value rows = emit(ops::Transpose{{1, 0}}, op.getWeights());
  const mlir::Value table =
      emit(ops::Concat{0}, {emit(ops::Binary{ops::BinaryKind::add}, {rows, bias}), bias});

  ops::TensorType type = nn::typeOf(indices);
  type.shape.pop_back();
  const auto limit = [&](int64_t value) {
    const ops::Tensor scalar = ops::Tensor::of<int64_t>(ops::Extents(type.rank(), 1), {value});
    return emit(ops::Cast{type.element}, nn::constant(rewriter, location, scalar));
  };
  indices = emit(ops::Reshape{type.shape}, indices);
  indices = emit(ops::Binary{ops::BinaryKind::max}, {indices, limit(-1)});
  indices = emit(ops::Binary{ops::BinaryKind::min}, {indices, limit(matrix[1].value())});
  return nn::replace(rewriter, op, ops::Gather{0}, {table, indices});
}

/// A function of what is looked up in a constant goes into the table.
mlir::LogicalResult applyToTable(nn::UnaryOp op, mlir::PatternRewriter& rewriter) {
  auto gather = op.getInput().getDefiningOp<nn::GatherOp>();
  if (!gather || !gather->hasOneUse() || !nn::constantOf(gather.getInput()) ||
      !gather.getInput().hasOneUse()) {
    return mlir::failure();
  }
  const mlir::Value table =
      nn::emit(rewriter, nn::withoutTensorName(op.getLoc()), op.spec(), gather.getInput());
  rewriter.replaceOp(op, nn::emit(rewriter, nn::mergeLocations({gather.getLoc(), op.getLoc()}),
                                  gather.spec(), {table, gather.getIndices()}));
  return mlir::success();
}

struct SimplifyLayersPass : impl::SimplifyLayersBase<SimplifyLayersPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(unstridedAsConv).add(convolveWithoutBlocks).add(oneHotAsGather).add(applyToTable);
    addSliceHoistingPatterns(patterns);
    addChannelOrderPatterns(patterns);
    simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::transforms
