#include "quantization/costs.h"

#include "quantization/float_weights.h"

namespace quench::quantization {
namespace {

// The ratios are those of a CPU with 8-bit dot products.
constexpr double kElementStore = 45;
// For each byte of an activation, and of weights, which stream from further away.
constexpr double kActivationByte = 15;
constexpr double kWeightByte = 8;
// A curved activation in float, for each element. A table is next to free.
constexpr double kFloatFunction = 60;

double sizeOf(mlir::Value value) {
  return static_cast<double>(ops::elementCount(ops::extentsOf(nn::shapeOf(value))));
}

/// The bytes of an input element, which is also how many times slower its products are.
double widthOf(Precision precision) {
  return precision == Precision::int16 ? 2 : (isCalibrated(precision) ? 1 : 4);
}

}  // namespace

double costOf(mlir::Operation* op, Precision precision) {
  const double results = sizeOf(op->getResult(0));
  if (hasFloatWeights(op)) {
    const double weights = sizeOf(op->getOperand(1));
    const double depth = weights / sizeOf(op->getOperand(2));
    const int bits = weightBitsOf(op, precision);
    const double weightWidth = bits > 0 ? bits / 8.0 : (precision == Precision::f16 ? 2 : 4);
    return results * (depth * widthOf(precision) + kElementStore) +
           sizeOf(op->getOperand(0)) * widthOf(precision) * kActivationByte +
           weights * weightWidth * kWeightByte;
  }
  if (mlir::isa<nn::GatherOp>(op)) {
    return sizeOf(op->getOperand(0)) * (precision == Precision::f32 ? 4 : 1);
  }
  const bool isInteger = widthOf(precision) == 1;
  if (mlir::isa<nn::MatMulOp>(op)) {
    const auto depth = static_cast<double>(ops::extentsOf(nn::shapeOf(op->getOperand(0))).back());
    return results * (depth * (isInteger ? 1 : 4) + kElementStore);
  }
  const double inFloat = mlir::isa<nn::UnaryOp>(op) ? kFloatFunction : 2 * kActivationByte;
  return results * (kActivationByte + (isInteger ? 0 : inFloat));
}

}  // namespace quench::quantization
