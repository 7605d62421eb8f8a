#include "transforms/matching.h"

#include "llvm/ADT/SetVector.h"

#include "ir/constants.h"
#include "ir/origin.h"

namespace quench::transforms {
namespace {

void collectOps(mlir::ValueRange inputs, mlir::Value value,
                llvm::SetVector<mlir::Operation*>& found) {
  auto op = value.getDefiningOp<nn::CoreOp>();
  if (!op || llvm::is_contained(inputs, value) || found.contains(op)) {
    return;
  }
  for (const mlir::Value operand : op->getOperands()) {
    collectOps(inputs, operand, found);
  }
  found.insert(op);
}

}  // namespace

std::optional<Affine> affineOf(mlir::Value value) {
  auto op = value.getDefiningOp<nn::BinaryOp>();
  const std::optional<double> scalar = op ? nn::scalarOf(op.getRight()) : std::nullopt;
  if (!scalar || op.getRescale() || nn::typeOf(value).element != ops::ElementType::f32) {
    return std::nullopt;
  }
  switch (op.spec().kind) {
    case ops::BinaryKind::add:
      return Affine{op, op.getLeft(), 1, *scalar};
    case ops::BinaryKind::mul:
      return Affine{op, op.getLeft(), *scalar, 0};
    case ops::BinaryKind::div:
      return Affine{op, op.getLeft(), 1 / *scalar, 0};
    default:
      return std::nullopt;
  }
}

mlir::Location locationBetween(mlir::ValueRange inputs, mlir::Value result) {
  llvm::SetVector<mlir::Operation*> found;
  collectOps(inputs, result, found);
  return nn::mergeLocations(
      llvm::map_to_vector(found, [](mlir::Operation* op) { return op->getLoc(); }));
}

}  // namespace quench::transforms
