// The passes that rewrite a model without changing what it computes. passes.td describes each.
#pragma once

#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"

#include "ir/dialect.h"

namespace quench::transforms {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "transforms/passes.h.inc"

/// Applies `patterns` together with canonicalization and constant folding until nothing changes,
/// then removes common and dead code and frees unused weights.
void simplify(mlir::func::FuncOp function, mlir::RewritePatternSet patterns);
void simplify(mlir::func::FuncOp function);

/// As `simplify`, for a pass whose patterns all need an `Op`. Most models have none.
template <class Op>
void simplifyIfAny(mlir::func::FuncOp function, mlir::RewritePatternSet patterns) {
  if (!function.getOps<Op>().empty()) {
    simplify(function, std::move(patterns));
  }
}

/// Replaces an op whose operands are all constants by its results, however large those are.
mlir::LogicalResult foldOp(mlir::Operation* op, mlir::PatternRewriter& rewriter);

/// The part of nn-recognize-activations that finds GELU.
void addGeluPatterns(mlir::RewritePatternSet& patterns);
/// The patterns of nn-fold-quantized-constants.
void addQuantizedConstantPatterns(mlir::RewritePatternSet& patterns);
/// The patterns of nn-fold-into-weights.
void addWeightFoldingPatterns(mlir::RewritePatternSet& patterns);

/// A pattern that is a function of an op interface, as MLIR already offers for a single op.
template <class Interface>
void addInterfacePattern(mlir::RewritePatternSet& patterns,
                         mlir::LogicalResult (*rewrite)(Interface, mlir::PatternRewriter&)) {
  struct Pattern : mlir::OpInterfaceRewritePattern<Interface> {
    Pattern(mlir::MLIRContext* context, decltype(rewrite) function)
        : mlir::OpInterfaceRewritePattern<Interface>(context), function(function) {}
    mlir::LogicalResult matchAndRewrite(Interface op,
                                        mlir::PatternRewriter& rewriter) const override {
      return function(op, rewriter);
    }
    decltype(rewrite) function;
  };
  patterns.add<Pattern>(patterns.getContext(), rewrite);
}

/// The values of an f32 constant that varies only along the last axis, repeated to `channels`.
std::optional<std::vector<float>> perChannelConstant(mlir::Value value, int64_t channels);

}  // namespace quench::transforms
