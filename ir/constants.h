// Making and reading constants. Large ones live in resource blobs, which can be freed, because a
// uniqued attribute lasts as long as its context.
#pragma once

#include <optional>

#include "ir/dialect.h"

namespace quench::nn {

/// Takes the tensor's memory over without a copy.
mlir::Value constant(mlir::OpBuilder& builder, mlir::Location location, ops::Tensor tensor);

/// An f32 constant of the given rank with one element.
mlir::Value scalarConstant(mlir::OpBuilder& builder, mlir::Location location, float value,
                           size_t rank = 0);

/// Gives one use a new constant, and erases the old one if that was its last.
void replaceConstantOperand(mlir::OpOperand& use, ops::Tensor tensor);

/// The data of an `nn.constant`. It lasts until `releaseDeadBlobs` finds the constant unused.
std::optional<ops::TensorView> constantOf(mlir::Value value);

/// The value of a constant with exactly one element.
std::optional<double> scalarOf(mlir::Value value);

/// Frees the blobs that no constant below `root` holds. The context must hold no other IR.
void releaseDeadBlobs(mlir::Operation* root);

}  // namespace quench::nn
