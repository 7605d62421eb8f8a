// Inputs and outputs that callers see as quantized integers.
#pragma once

#include "ir/dialect.h"
#include "ops/graph.h"

namespace quench::quantization {

/// On an f32 argument or result of the function: it is wanted as integers. Calibration finds a
/// range for such a port. nn-insert-quantization rounds a result, and offers an argument a scale.
inline constexpr llvm::StringLiteral kIntegerPortAttribute = "nn.integer";

/// The arguments that are wanted so.
llvm::SmallVector<mlir::BlockArgument> integerArgumentsOf(mlir::func::FuncOp function);

/// Records the integers, i8 or i16, that such an argument is to be if the model does not begin by
/// quantizing it with one scale.
void offerScale(mlir::BlockArgument argument, ops::Quantization parameters,
                ops::ElementType element);

/// The operands of the function's return that are wanted so.
llvm::SmallVector<mlir::OpOperand*> integerResultsOf(mlir::func::FuncOp function);

}  // namespace quench::quantization
