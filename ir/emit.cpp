#include "ir/emit.h"

#include "ops/type_rules.h"

namespace quench::nn {

Result<mlir::Operation*> tryEmit(mlir::OpBuilder& builder, mlir::Location location,
                                 const ops::Op& spec, mlir::ValueRange operands) {
  QUENCH_ASSIGN(const ops::ResultTypes results,
                ops::inferTypes(spec, llvm::map_to_vector<4>(operands, typeOf)));
  mlir::OperationState state(location, text("nn.", ops::nameOf(spec)));
  state.addOperands(operands);
  state.addAttributes(attributesOf(builder.getContext(), spec));
  for (const ops::TensorType& result : results) {
    state.addTypes(toMlir(builder.getContext(), result));
  }
  return builder.create(state);
}

mlir::Value emit(mlir::OpBuilder& builder, mlir::Location location, const ops::Op& spec,
                 mlir::ValueRange operands) {
  const Result<mlir::Operation*> op = tryEmit(builder, location, spec, operands);
  if (!op.ok()) {
    llvm::reportFatalInternalError(llvm::Twine(
        text("a pass built an invalid ", ops::nameOf(spec), ": ", op.error().message())));
  }
  return (*op)->getResult(0);
}

mlir::LogicalResult replace(mlir::RewriterBase& rewriter, mlir::Operation* op, const ops::Op& spec,
                            mlir::ValueRange operands) {
  rewriter.replaceOp(op, emit(rewriter, op->getLoc(), spec, operands));
  return mlir::success();
}

}  // namespace quench::nn
