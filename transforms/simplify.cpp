#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include "ir/constants.h"
#include "simulator/simulator.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_SIMPLIFY
#include "transforms/passes.h.inc"

namespace {

// Folding may grow a model by this much at one op. Beyond it, a broadcast of a scalar, say, is
// better computed than stored.
constexpr int64_t kMaxGrowthBytes = 1 << 20;
// A result up to this size may be as large as all its operands together. Without such a limit, each
// op in a chain of concats could double the memory.
constexpr int64_t kMaxJoinedBytes = 1 << 28;

mlir::LogicalResult replaceByValue(mlir::Operation* op, std::optional<int64_t> allowedGrowth,
                                   mlir::PatternRewriter& rewriter) {
  llvm::SmallVector<ops::TensorView> operands;
  int64_t total = 0;
  int64_t largest = 0;
  for (const mlir::Value operand : op->getOperands()) {
    if (!operand.getDefiningOp<nn::ConstantOp>()) {
      return mlir::failure();
    }
    const int64_t bytes = operands.emplace_back(*nn::constantOf(operand)).byteSize();
    total += bytes;
    largest = std::max(largest, bytes);
  }
  int64_t growth = -std::max(largest, std::min(total, kMaxJoinedBytes));
  for (const mlir::Value result : op->getResults()) {
    if (!ops::isStatic(nn::shapeOf(result))) {
      return mlir::failure();
    }
    growth += nn::typeOf(result).byteSize();
  }
  if (allowedGrowth && growth > *allowedGrowth) {
    return mlir::failure();
  }
  // An op that fails, as on an index out of range, stays and reports that when it runs.
  Result<std::vector<ops::Tensor>> results = simulator::evaluate(nn::specOf(op), operands);
  if (!results.ok()) {
    return mlir::failure();
  }
  llvm::SmallVector<mlir::Value> constants;
  for (ops::Tensor& result : *results) {
    constants.push_back(nn::constant(rewriter, op->getLoc(), std::move(result)));
  }
  rewriter.replaceOp(op, constants);
  return mlir::success();
}

mlir::LogicalResult foldConstants(nn::CoreOp op, mlir::PatternRewriter& rewriter) {
  return mlir::isa<nn::DequantizeOp>(*op) ? mlir::failure()
                                          : replaceByValue(op, kMaxGrowthBytes, rewriter);
}

struct SimplifyPass : impl::SimplifyBase<SimplifyPass> {
  void runOnOperation() override { simplify(getOperation()); }
};

}  // namespace

mlir::LogicalResult foldOp(mlir::Operation* op, mlir::PatternRewriter& rewriter) {
  return replaceByValue(op, std::nullopt, rewriter);
}

void simplify(mlir::func::FuncOp function, mlir::RewritePatternSet patterns) {
  mlir::MLIRContext* context = function.getContext();
  for (const mlir::RegisteredOperationName name : context->getRegisteredOperationsByDialect("nn")) {
    name.getCanonicalizationPatterns(patterns, context);
  }
  addInterfacePattern(patterns, foldConstants);
  const mlir::FrozenRewritePatternSet frozen(std::move(patterns));
  mlir::GreedyRewriteConfig config;
  config.setUseTopDownTraversal();
  // It walks all ops three more times, in search of dead blocks and block arguments.
  config.setRegionSimplificationLevel(mlir::GreedySimplifyRegionLevel::Disabled);

  // Merging twins can leave an op with a single user, which lets more patterns match.
  for (bool merged = true; merged;) {
    // Stopping short of a fixed point leaves correct IR, so it is no failure.
    (void)mlir::applyPatternsGreedily(function, frozen, config);
    mlir::IRRewriter rewriter(context);
    mlir::DominanceInfo dominance;
    mlir::eliminateCommonSubExpressions(rewriter, dominance, function, &merged);
  }
  nn::releaseDeadBlobs(function->getParentOp());
}

void simplify(mlir::func::FuncOp function) {
  simplify(function, mlir::RewritePatternSet(function.getContext()));
}

}  // namespace quench::transforms
