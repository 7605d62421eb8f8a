#include "ir/annotation.h"
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/lowering.h"
#include "quantization/pointwise.h"
#include "quantization/scaling.h"
#include "transforms/passes.h"

namespace quench::quantization {
namespace {

using ops::ElementType;

/// The operands whose elements end up in the result: the data, and a pad's fill.
bool holdsElements(mlir::Value operand) { return nn::typeOf(operand).element == ElementType::f32; }

/// Of two tensors that share a scale, it selects elements. Calibration gives it no shared scale.
bool isExtremum(mlir::Operation* op) {
  auto binary = mlir::dyn_cast<nn::BinaryOp>(op);
  return binary &&
         llvm::is_contained({ops::BinaryKind::min, ops::BinaryKind::max}, binary.spec().kind);
}

/// `op(dequantize(x))` becomes `dequantize(op(x))`.
mlir::LogicalResult sinkDequantize(nn::Quantizable op, mlir::PatternRewriter& rewriter) {
  const std::optional<Quantized> first = quantizedSourceOf(op->getOperand(0));
  if (!first || !(passesIntegers(op) || (isExtremum(op) && first->element() == ElementType::i8))) {
    return mlir::failure();
  }
  const ElementType element = first->element();
  auto operands = llvm::to_vector(op->getOperands());
  llvm::SmallVector<mlir::Value*> zeros;
  for (mlir::Value& operand : llvm::make_filter_range(operands, holdsElements)) {
    const std::optional<Quantized> source = quantizedSourceOf(operand);
    if (source && source->parameters == first->parameters && source->element() == element) {
      operand = source->integers;
    } else if (nn::scalarOf(operand) == 0) {
      zeros.push_back(&operand);
    } else {
      return mlir::failure();
    }
  }
  for (mlir::Value* zero : zeros) {
    *zero = emitQuantize(rewriter, op.getLoc(), *zero, first->parameters, element);
  }
  const mlir::Value moved =
      nn::annotate(nn::emit(rewriter, op.getLoc(), nn::specOf(op), operands), first->parameters);
  rewriter.replaceOp(op, emitDequantize(rewriter, op.getLoc(), moved, first->parameters, element));
  return mlir::success();
}

/// `quantize(op(x))` becomes `op(quantize(x))`.
mlir::LogicalResult hoistQuantize(nn::QuantizeOp quantize, mlir::PatternRewriter& rewriter) {
  mlir::Operation* op = quantize.getInput().getDefiningOp();
  const std::optional<ops::Quantization> parameters = parametersOf(quantize);
  if (!parameters || !passesIntegers(op) || !op->hasOneUse()) {
    return mlir::failure();
  }
  auto operands = llvm::to_vector(op->getOperands());
  for (mlir::Value& operand : llvm::make_filter_range(operands, holdsElements)) {
    operand =
        emitQuantize(rewriter, op->getLoc(), operand, *parameters, nn::typeOf(quantize).element);
  }
  rewriter.replaceOp(
      quantize,
      nn::annotate(nn::emit(rewriter, op->getLoc(), nn::specOf(op), operands), *parameters));
  return mlir::success();
}

/// The clamp that keeps i16 to fewer bits follows its quantize, to where a product can apply it.
mlir::LogicalResult hoistClamp(nn::UnaryOp clamp, mlir::PatternRewriter& rewriter) {
  mlir::Operation* op = clamp.getInput().getDefiningOp();
  const auto isWide = [](mlir::Value value) {
    return nn::typeOf(value).element == ElementType::i16;
  };
  if (!clampOf(clamp) || !isWide(clamp) || !passesIntegers(op) || !op->hasOneUse()) {
    return mlir::failure();
  }
  auto operands = llvm::to_vector(op->getOperands());
  for (mlir::Value& operand : llvm::make_filter_range(operands, isWide)) {
    operand = nn::emit(rewriter, nn::withoutTensorName(clamp.getLoc()), clamp.spec(), operand);
  }
  rewriter.replaceOp(clamp, nn::emit(rewriter, op->getLoc(), nn::specOf(op), operands));
  return mlir::success();
}

/// `quantize(f(dequantize(x)))` becomes a table, for any `f` that maps each element by itself.
mlir::LogicalResult tabulate(nn::QuantizeOp op, mlir::PatternRewriter& rewriter) {
  const std::optional<ops::Quantization> output = parametersOf(op);
  const auto chain = PointwiseChain::match(
      op.getInput(), [](mlir::Value value) { return quantizedSourceOf(value).has_value(); });
  if (!output || !chain) {
    return mlir::failure();
  }
  const Quantized input = *quantizedSourceOf(chain->root());
  const ElementType element = nn::typeOf(op).element;
  if (chain->ops().empty() && input.parameters == *output && input.element() == element) {
    rewriter.replaceOp(op, input.integers);
    return mlir::success();
  }
  if (input.element() != ElementType::i8 || element != ElementType::i8) {
    return mlir::failure();
  }
  std::vector<float> points;
  for (int32_t integer = INT8_MIN; integer <= INT8_MAX; ++integer) {
    points.push_back(static_cast<float>(integer - input.parameters.zeroPoint) *
                     input.parameters.scale);
  }
  auto locations =
      llvm::map_to_vector(chain->ops(), [](mlir::Operation* part) { return part->getLoc(); });
  const mlir::Location location = locations.empty() ? op.getLoc() : nn::mergeLocations(locations);
  const mlir::Value real = nn::constant(
      rewriter, location, ops::Tensor::of({std::ssize(points)}, chain->evaluate(points)));
  const mlir::Value table = emitQuantize(rewriter, location, real, *output);
  rewriter.replaceOp(
      op,
      nn::annotate(nn::emit(rewriter, location, ops::Lookup{}, {input.integers, table}), *output));
  return mlir::success();
}

/// A table that changes nothing, such as a clamp to the range that its input has anyway.
mlir::LogicalResult dropIdentityTable(nn::LookupOp op, mlir::PatternRewriter& rewriter) {
  const std::optional<ops::TensorView> table = nn::constantOf(op.getTable());
  if (!table || table->element != ElementType::i8 ||
      !llvm::equal(table->as<int8_t>(), llvm::seq_inclusive(INT8_MIN, INT8_MAX))) {
    return mlir::failure();
  }
  rewriter.replaceOp(op, op.getInput());
  return mlir::success();
}

/// Two tables in a row are one: the second looked up in the first.
mlir::LogicalResult composeTables(nn::LookupOp op, mlir::PatternRewriter& rewriter) {
  auto first = op.getInput().getDefiningOp<nn::LookupOp>();
  if (!first || !first->hasOneUse()) {
    return mlir::failure();
  }
  const mlir::Value table =
      nn::emit(rewriter, op.getLoc(), ops::Lookup{}, {first.getTable(), op.getTable()});
  rewriter.modifyOpInPlace(op, [&] {
    op->setOperands({first.getInput(), table});
    op->setLoc(nn::mergeLocations({first.getLoc(), op.getLoc()}));
  });
  return mlir::success();
}

}  // namespace

bool passesIntegers(mlir::Operation* op) {
  auto quantizable = mlir::dyn_cast_if_present<nn::Quantizable>(op);
  return quantizable && quantizable.getIntegerForm() == nn::IntegerForm::unchanged;
}

std::optional<ops::Unary> clampOf(mlir::Operation* op) {
  auto unary = mlir::dyn_cast_if_present<nn::UnaryOp>(op);
  return unary && unary.spec().kind == ops::UnaryKind::clamp ? std::optional(unary.spec())
                                                             : std::nullopt;
}

void addElementPatterns(mlir::RewritePatternSet& patterns) {
  transforms::addInterfacePattern(patterns, sinkDequantize);
  patterns.add(hoistQuantize).add(hoistClamp);
  patterns.add(tabulate).add(dropIdentityTable).add(composeTables);
}

}  // namespace quench::quantization
