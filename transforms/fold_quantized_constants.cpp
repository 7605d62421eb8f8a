// A quantized model's constants come as integers behind a dequantize. Weights must stay integers,
// with the dequantize right before their op. The other constants are more useful as floats.
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_FOLDQUANTIZEDCONSTANTS
#include "transforms/passes.h.inc"

namespace {

nn::DequantizeOp quantizedConstantOf(mlir::Value value) {
  auto op = value.getDefiningOp<nn::DequantizeOp>();
  return op && llvm::all_of(op->getOperands(), nn::constantOf) ? op : nullptr;
}

mlir::LogicalResult transposeIntegers(nn::TransposeOp op, mlir::PatternRewriter& rewriter) {
  nn::DequantizeOp source = quantizedConstantOf(op.getInput());
  if (!source) {
    return mlir::failure();
  }
  const mlir::Value moved = nn::emit(rewriter, op.getLoc(), op.spec(), source.getInput());
  rewriter.replaceOp(
      op, nn::emit(rewriter, source.getLoc(),
                   source.beforeTranspose(ops::inversePermutation(op.spec().permutation)),
                   {moved, source.getScale(), source.getZeroPoint()}));
  return mlir::success();
}

/// Where a reshape takes the channels that lie along one axis of its input.
struct MovedChannels {
  int64_t axis = 0;
  /// The channel at each position along `axis`, which may have taken other axes in.
  std::vector<int64_t> channels;
};

std::optional<MovedChannels> followChannels(const ops::Extents& input, int64_t axis,
                                            const ops::Extents& result) {
  const int64_t stride = ops::stridesOf(input)[axis];
  const ops::Ints strides = ops::stridesOf(result);
  for (MovedChannels moved; moved.axis < std::ssize(result); ++moved.axis) {
    const int64_t step = strides[moved.axis];
    if (stride % step == 0 && step * result[moved.axis] % (stride * input[axis]) == 0) {
      for (int64_t position = 0; position < result[moved.axis]; ++position) {
        moved.channels.push_back(position * step / stride % input[axis]);
      }
      return moved;
    }
  }
  return std::nullopt;
}

mlir::LogicalResult reshapeIntegers(nn::ReshapeOp op, mlir::PatternRewriter& rewriter) {
  nn::DequantizeOp source = quantizedConstantOf(op.getInput());
  if (!source || nn::typeOf(op).byteSize() == 0 || !ops::isStatic(nn::shapeOf(op))) {
    return mlir::failure();
  }
  ops::Dequantize dequantize = source.spec();
  auto operands = llvm::to_vector(source->getOperands());
  if (!nn::shapeOf(source.getScale()).empty()) {
    const std::optional<MovedChannels> moved = followChannels(
        ops::extentsOf(nn::shapeOf(source)), dequantize.axis, ops::extentsOf(nn::shapeOf(op)));
    if (!moved) {
      return mlir::failure();
    }
    dequantize.axis = moved->axis;
    const mlir::Value channels = nn::constant(
        rewriter, op.getLoc(), ops::Tensor::of({std::ssize(moved->channels)}, moved->channels));
    for (mlir::Value& parameter : llvm::drop_begin(operands)) {
      parameter = nn::emit(rewriter, op.getLoc(), ops::Gather{}, {parameter, channels});
    }
  }
  operands[0] = nn::emit(rewriter, op.getLoc(), op.spec(), operands[0]);
  rewriter.replaceOp(op, nn::emit(rewriter, source.getLoc(), dequantize, operands));
  return mlir::success();
}

/// Whether the op has no use for the integers behind this operand: it is a bias, or the parameter
/// of a function of one tensor, or it meets a float anyway.
bool wantsFloats(mlir::OpOperand& use) {
  mlir::Operation* op = use.getOwner();
  if (!mlir::isa<nn::BinaryOp>(op)) {
    return use.getOperandNumber() == 2 && ops::hasWeights(nn::specOf(op));
  }
  return ops::elementCount(nn::shapeOf(use.get())) == 1 ||
         nn::typeOf(use.get().getDefiningOp()->getOperand(0)).element == ops::ElementType::i32 ||
         !op->getOperand(1 - use.getOperandNumber()).getDefiningOp<nn::DequantizeOp>();
}

mlir::LogicalResult foldParameters(nn::CoreOp op, mlir::PatternRewriter& rewriter) {
  for (mlir::OpOperand& use : op->getOpOperands()) {
    nn::DequantizeOp source = quantizedConstantOf(use.get());
    if (source && wantsFloats(use)) {
      return foldOp(source, rewriter);
    }
  }
  return mlir::failure();
}

struct FoldQuantizedConstantsPass : impl::FoldQuantizedConstantsBase<FoldQuantizedConstantsPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    addQuantizedConstantPatterns(patterns);
    simplifyIfAny<nn::DequantizeOp>(getOperation(), std::move(patterns));
  }
};

}  // namespace

void addQuantizedConstantPatterns(mlir::RewritePatternSet& patterns) {
  patterns.add(transposeIntegers).add(reshapeIntegers);
  addInterfacePattern(patterns, foldParameters);
}

}  // namespace quench::transforms
