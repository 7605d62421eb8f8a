// Creates ops from their structs, with result types from the type rules.
#pragma once

#include "mlir/IR/PatternMatch.h"

#include "ir/dialect.h"

namespace quench::nn {

/// Creates nothing if the op's rule refuses the operands.
Result<mlir::Operation*> tryEmit(mlir::OpBuilder& builder, mlir::Location location,
                                 const ops::Op& spec, mlir::ValueRange operands);

/// For an op with one result whose rule is known to hold, as when a pass rewrites valid IR.
mlir::Value emit(mlir::OpBuilder& builder, mlir::Location location, const ops::Op& spec,
                 mlir::ValueRange operands);

/// Replaces `op` by a new op at its location. Returns success, for a pattern to return in turn.
mlir::LogicalResult replace(mlir::RewriterBase& rewriter, mlir::Operation* op, const ops::Op& spec,
                            mlir::ValueRange operands);

}  // namespace quench::nn
