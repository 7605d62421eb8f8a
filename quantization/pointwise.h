// Chains of elementwise ops that are a function of one tensor, and so can become a table.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/dialect.h"

namespace quench::quantization {

class PointwiseChain {
 public:
  /// The f32 ops that compute `result` from scalar constants and one value for which `isRoot`
  /// holds. The chain is empty if `result` is that value.
  static std::optional<PointwiseChain> match(mlir::Value result,
                                             llvm::function_ref<bool(mlir::Value)> isRoot);

  mlir::Value root() const { return root_; }
  /// Each op comes after those that it reads.
  llvm::ArrayRef<mlir::Operation*> ops() const { return ops_; }

  /// The chain's result for each of these values of the root.
  std::vector<float> evaluate(std::span<const float> points) const;

 private:
  bool collect(mlir::Value value, llvm::function_ref<bool(mlir::Value)> isRoot, size_t depth);

  mlir::Value root_;
  llvm::SmallVector<mlir::Operation*> ops_;
};

}  // namespace quench::quantization
