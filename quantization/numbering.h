// Numbers and names a float model's ops and tensors, so that statistics and schemes can speak of
// them apart from any one copy of the IR.
#pragma once

#include <string>
#include <vector>

#include "ir/dialect.h"

namespace quench::quantization {

class Numbering {
 public:
  explicit Numbering(mlir::func::FuncOp function);

  /// The core ops, in program order.
  llvm::ArrayRef<mlir::Operation*> ops() const { return ops_; }
  /// The f32 arguments and results, and the f32 constants that ops read as data.
  llvm::ArrayRef<mlir::Value> tensors() const { return tensors_; }

  size_t indexOf(mlir::Operation* op) const { return opIndices_.at(op); }
  size_t indexOf(mlir::Value tensor) const { return tensorIndices_.at(tensor); }
  bool contains(mlir::Value tensor) const { return tensorIndices_.contains(tensor); }

  /// By number, and each different. Saved schemes go by these, so they are part of that format:
  /// docs/schemes.md gives the rules.
  std::vector<std::string> opNames() const;
  std::vector<std::string> tensorNames() const;
  /// A hash of which ops give the tensors from which others, by those names. While it stays the
  /// same, each name stands for what it did. Sizes, weights and the order of ops do not count.
  std::string digest() const;

 private:
  void add(mlir::Value value);

  std::vector<mlir::Operation*> ops_;
  std::vector<mlir::Value> tensors_;
  llvm::DenseMap<mlir::Operation*, size_t> opIndices_;
  llvm::DenseMap<mlir::Value, size_t> tensorIndices_;
};

/// Each op that reads the value, once. Lists of uses have no order that survives a copy of the IR.
llvm::SmallVector<mlir::Operation*> usersInOrder(mlir::Value value);

}  // namespace quench::quantization
