// Exporters spell activations out in simpler ops. As one op, an activation is one pass over memory
// in float and one table in int8.
#include <cmath>

#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/matching.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_RECOGNIZEACTIVATIONS
#include "transforms/passes.h.inc"

namespace {

using ops::BinaryKind;
using ops::UnaryKind;

/// `value` as `height * hard_sigmoid(input)`, which `clamp(input + offset, 0, height)` is.
struct Ramp {
  mlir::Value input;
  ops::Unary hardSigmoid;
  double height;
  mlir::Location location;

  bool gatesHardSwish() const {
    return isNear(hardSigmoid.alpha, 1.0 / 6) && hardSigmoid.beta == 0.5F;
  }
};

std::optional<Ramp> rampOf(mlir::Value value) {
  if (nn::UnaryOp op = unaryOf(value, UnaryKind::hard_sigmoid)) {
    return Ramp{op.getInput(), op.spec(), 1, op.getLoc()};
  }
  nn::UnaryOp clamp = unaryOf(value, UnaryKind::clamp);
  const std::optional<Affine> sum = clamp ? affineOf(clamp.getInput()) : std::nullopt;
  if (!sum || sum->slope != 1 || clamp.spec().alpha != 0 || !std::isnormal(clamp.spec().beta)) {
    return std::nullopt;
  }
  const float height = clamp.spec().beta;
  return Ramp{sum->input,
              {UnaryKind::hard_sigmoid, 1 / height, static_cast<float>(sum->offset) / height},
              height,
              nn::mergeLocations({sum->op->getLoc(), clamp.getLoc()})};
}

mlir::LogicalResult replaceChain(mlir::PatternRewriter& rewriter, mlir::Location start,
                                 mlir::Operation* last, const ops::Unary& activation,
                                 mlir::Value input) {
  rewriter.replaceOp(
      last, nn::emit(rewriter, nn::mergeLocations({start, last->getLoc()}), activation, input));
  return mlir::success();
}

/// Matches `x * gate(x) * factor`, where `last` ends the chain.
mlir::LogicalResult recognizeGate(mlir::Value product, double factor, mlir::Operation* last,
                                  mlir::PatternRewriter& rewriter) {
  auto op = product.getDefiningOp<nn::BinaryOp>();
  if (!op || op.spec().kind != BinaryKind::mul) {
    return mlir::failure();
  }
  for (const auto& [x, gate] : eitherOrder(op)) {
    nn::UnaryOp sigmoid = unaryOf(gate, UnaryKind::sigmoid);
    if (sigmoid && sigmoid.getInput() == x && factor == 1) {
      return replaceChain(rewriter, sigmoid.getLoc(), last, {UnaryKind::silu}, x);
    }
    const std::optional<Ramp> ramp = rampOf(gate);
    if (ramp && ramp->input == x && ramp->gatesHardSwish() && isNear(ramp->height * factor, 1)) {
      return replaceChain(rewriter, nn::mergeLocations({ramp->location, op.getLoc()}), last,
                          {UnaryKind::hard_swish}, x);
    }
  }
  return mlir::failure();
}

mlir::LogicalResult recognize(nn::BinaryOp op, mlir::PatternRewriter& rewriter) {
  const std::optional<Affine> scaling = affineOf(op);
  if (!scaling || scaling->offset != 0) {
    return recognizeGate(op, 1, op, rewriter);
  }
  if (const auto ramp = rampOf(scaling->input); ramp && isNear(ramp->height * scaling->slope, 1)) {
    return replaceChain(rewriter, ramp->location, op, ramp->hardSigmoid, ramp->input);
  }
  return recognizeGate(scaling->input, scaling->slope, op, rewriter);
}

struct RecognizeActivationsPass : impl::RecognizeActivationsBase<RecognizeActivationsPass> {
  void runOnOperation() override {
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add(recognize);
    addGeluPatterns(patterns);
    simplify(getOperation(), std::move(patterns));
  }
};

}  // namespace
}  // namespace quench::transforms
