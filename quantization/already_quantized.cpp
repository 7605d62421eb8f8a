#include "quantization/already_quantized.h"

#include "quantization/lowering.h"

namespace quench::quantization {
namespace {

bool scalesIntegers(mlir::Operation* op) {
  return mlir::isa_and_present<nn::QuantizeOp, nn::DequantizeOp>(op) &&
         ops::byteWidth(nn::typeOf(op->getOperand(2)).element) <= 2;
}

bool comesFromIntegers(mlir::Value value) {
  mlir::Operation* op = value.getDefiningOp();
  while (passesIntegers(op) || mlir::isa_and_present<nn::CastOp>(op)) {
    op = op->getOperand(0).getDefiningOp();
  }
  return scalesIntegers(op);
}

}  // namespace

AlreadyQuantized alreadyQuantized(mlir::func::FuncOp function) {
  bool hasProducts = false;
  bool hasIntegerWeights = false;
  bool hasScaling = false;
  for (const nn::CoreOp op : function.getOps<nn::CoreOp>()) {
    hasScaling |= scalesIntegers(op);
    if (!mlir::isa<nn::MatMulOp>(*op) && !ops::hasWeights(nn::specOf(op))) {
      continue;
    }
    if (llvm::all_of(op->getOperands().take_front(2), comesFromIntegers)) {
      return AlreadyQuantized::yes;
    }
    hasProducts = true;
    hasIntegerWeights |= comesFromIntegers(op->getOperand(1));
  }
  if (hasIntegerWeights) {
    return AlreadyQuantized::weights;
  }
  return hasScaling && !hasProducts ? AlreadyQuantized::yes : AlreadyQuantized::no;
}

}  // namespace quench::quantization
