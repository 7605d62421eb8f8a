// Canonical forms of the ops that compute, so that later passes have few spellings to match.
#include <cmath>

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"

namespace quench::nn {
namespace {

using ops::BinaryKind;
using ops::UnaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Rewrites an f32 op whose right operand is the constant `scalar`.
mlir::LogicalResult simplifyWithScalar(BinaryOp op, float scalar, mlir::PatternRewriter& rewriter) {
  const BinaryKind kind = op.spec().kind;
  const mlir::Value input = op.getLeft();
  const bool additive = kind == BinaryKind::add || kind == BinaryKind::sub;
  const bool multiplicative =
      kind == BinaryKind::mul || kind == BinaryKind::div || kind == BinaryKind::pow;
  if ((additive && scalar == 0) || (multiplicative && scalar == 1)) {
    rewriter.replaceOp(op, input);
    return mlir::success();
  }
  switch (kind) {
    case BinaryKind::max:
      return replace(rewriter, op, ops::Unary{UnaryKind::clamp, scalar, kInfinity}, input);
    case BinaryKind::min:
      return replace(rewriter, op, ops::Unary{UnaryKind::clamp, -kInfinity, scalar}, input);
    case BinaryKind::prelu:
      return replace(rewriter, op, ops::Unary{UnaryKind::leaky_relu, scalar}, input);
    case BinaryKind::pow:
      if (scalar == 2) {
        return replace(rewriter, op, ops::Binary{BinaryKind::mul}, {input, input});
      }
      if (scalar == 3) {
        const mlir::Value square = emit(rewriter, withoutTensorName(op.getLoc()),
                                        ops::Binary{BinaryKind::mul}, {input, input});
        return replace(rewriter, op, ops::Binary{BinaryKind::mul}, {square, input});
      }
      return scalar == 0.5F ? replace(rewriter, op, ops::Unary{UnaryKind::sqrt}, input)
                            : mlir::failure();
    default:
      return mlir::failure();
  }
}

bool sameConstant(mlir::Value left, mlir::Value right) {
  const auto a = constantOf(left);
  const auto b = constantOf(right);
  return left == right || (a && b && left.getType() == right.getType() &&
                           std::ranges::equal(a->bytes(), b->bytes()));
}

/// Whether only constants feed `value`, through ops that keep weights weights.
bool isWeights(mlir::Value value) {
  mlir::Operation* producer = value.getDefiningOp();
  if (mlir::isa_and_present<ReshapeOp, TransposeOp, DequantizeOp, QuantizeOp>(producer)) {
    return isWeights(producer->getOperand(0));
  }
  return mlir::isa_and_present<ConstantOp>(producer);
}

}  // namespace

/// Two clamps become one, and a function goes before a reshape, next to the op that it may fuse
/// with.
mlir::LogicalResult UnaryOp::canonicalize(UnaryOp op, mlir::PatternRewriter& rewriter) {
  const ops::Unary outer = op.spec();
  if (auto reshape = op.getInput().getDefiningOp<ReshapeOp>(); reshape && reshape->hasOneUse()) {
    const mlir::Value early =
        emit(rewriter, withoutTensorName(op.getLoc()), outer, reshape.getInput());
    const mlir::Location location = withTensorName(reshape.getLoc(), tensorNameOf(op.getLoc()));
    rewriter.replaceOp(op, emit(rewriter, location, reshape.spec(), early));
    return mlir::success();
  }
  auto inner = op.getInput().getDefiningOp<UnaryOp>();
  if (!inner || outer.kind != UnaryKind::clamp || inner.spec().kind != UnaryKind::clamp) {
    return mlir::failure();
  }
  const ops::Unary both{UnaryKind::clamp, std::clamp(inner.spec().alpha, outer.alpha, outer.beta),
                        std::clamp(inner.spec().beta, outer.alpha, outer.beta)};
  return replace(rewriter, op, both, inner.getInput());
}

/// A constant goes on the right, and a scalar one may leave a unary op or none.
mlir::LogicalResult BinaryOp::canonicalize(BinaryOp op, mlir::PatternRewriter& rewriter) {
  using enum BinaryKind;
  const ops::Binary binary = op.spec();
  if (binary.rescale) {
    return mlir::failure();
  }
  const bool commutes = llvm::is_contained({add, mul, min, max}, binary.kind);
  if (commutes && constantOf(op.getLeft()) && !constantOf(op.getRight())) {
    return replace(rewriter, op, binary, {op.getRight(), op.getLeft()});
  }
  const std::optional<double> scalar = scalarOf(op.getRight());
  if (!scalar || std::isnan(*scalar) || typeOf(op).element != ops::ElementType::f32) {
    return mlir::failure();
  }
  return simplifyWithScalar(op, static_cast<float>(*scalar), rewriter);
}

/// Quantizing undoes a dequantize with the same parameters.
mlir::LogicalResult QuantizeOp::canonicalize(QuantizeOp op, mlir::PatternRewriter& rewriter) {
  auto inner = op.getInput().getDefiningOp<DequantizeOp>();
  if (!inner || !sameConstant(inner.getScale(), op.getScale()) ||
      !sameConstant(inner.getZeroPoint(), op.getZeroPoint()) ||
      (!shapeOf(op.getScale()).empty() && inner.spec().axis != op.spec().axis)) {
    return mlir::failure();
  }
  rewriter.replaceOp(op, inner.getInput());
  return mlir::success();
}

/// A product with one constant matrix is a linear layer.
mlir::LogicalResult MatMulOp::canonicalize(MatMulOp op, mlir::PatternRewriter& rewriter) {
  const ops::TensorType right = typeOf(op.getRight());
  const ops::Shape matrix{right.shape[right.rank() - 2], right.shape.back()};
  if (right.element != ops::ElementType::f32 || !isWeights(op.getRight()) ||
      right.byteSize() == 0 || ops::elementCount(matrix) != ops::elementCount(right.shape)) {
    return mlir::failure();
  }
  const mlir::Location location = withoutTensorName(op.getLoc());
  mlir::Value weights = emit(rewriter, location, ops::Reshape{matrix}, op.getRight());
  weights = emit(rewriter, location, ops::Transpose{{1, 0}}, weights);
  const mlir::Value bias = constant(rewriter, location, {right.element, {matrix[1].value()}});
  return replace(rewriter, op, ops::Linear{}, {op.getLeft(), weights, bias});
}

/// One window over the whole map is a reduction.
mlir::LogicalResult PoolOp::canonicalize(PoolOp op, mlir::PatternRewriter& rewriter) {
  const ops::Pool pool = op.spec();
  const ops::Shape input = shapeOf(op.getInput());
  const ops::Ints zeros(pool.size.size(), 0);
  if (pool.window.padding != ops::Padding::given || pool.window.padsBefore != zeros ||
      pool.window.padsAfter != zeros || pool.window.dilations != ops::Ints(zeros.size(), 1) ||
      !std::ranges::equal(ops::spatialAxes(input), ops::shapeOf(pool.size))) {
    return mlir::failure();
  }
  ops::Reduce reduce{pool.kind == ops::PoolKind::max ? ops::ReduceKind::max : ops::ReduceKind::mean,
                     ops::identityPermutation(input.size() - 1), pool.rescale};
  reduce.axes.erase(0);
  return replace(rewriter, op, reduce, op.getInput());
}

}  // namespace quench::nn
