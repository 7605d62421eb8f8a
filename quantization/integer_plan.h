// Decides which ops of a float model will compute on integers, and which operands must be quantized
// for that.
//
// Products (convolutions, linear layers and matmuls) are where 8 bits pay. Another op joins them
// only if it lies between two, where float would cost a round trip. So a model's head and tail stay
// in float, and a float output comes straight from the last accumulator.
#pragma once

#include "ir/dialect.h"

namespace quench::quantization {

/// On an op: it stays in float.
inline constexpr llvm::StringLiteral kKeepFloatAttribute = "nn.keep_float";

class IntegerPlan {
 public:
  explicit IntegerPlan(mlir::func::FuncOp function);

  /// `none` for an op that stays in float.
  nn::IntegerForm formOf(mlir::Operation* op) const { return forms_.lookup(op); }

  /// The uses that must see a quantized value, in program order. Weights are not among them.
  llvm::ArrayRef<mlir::OpOperand*> quantizedUses() const { return quantizedUses_; }

  /// The value that a chain of table ops starts from, or `value` itself if none computes it.
  mlir::Value tableRootOf(mlir::Value value) const { return tableRoots_.lookup_or(value, value); }

 private:
  void chooseIntegerOps(llvm::ArrayRef<nn::CoreOp> ops);
  void collectUses(nn::CoreOp op);

  llvm::DenseMap<mlir::Operation*, nn::IntegerForm> forms_;
  llvm::DenseMap<mlir::Value, mlir::Value> tableRoots_;
  std::vector<mlir::OpOperand*> quantizedUses_;
};

}  // namespace quench::quantization
