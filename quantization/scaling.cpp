#include "quantization/scaling.h"

#include <cmath>

#include "ir/annotation.h"
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"

namespace quench::quantization {
namespace {

mlir::Value emitScaling(mlir::OpBuilder& builder, mlir::Location location, const ops::Op& op,
                        mlir::Value input, ops::Quantization parameters, ops::ElementType element) {
  const ops::Tensor zeroPoint =
      element == ops::ElementType::i16
          ? ops::Tensor::of<int16_t>({}, {static_cast<int16_t>(parameters.zeroPoint)})
          : ops::Tensor::of<int8_t>({}, {static_cast<int8_t>(parameters.zeroPoint)});
  return nn::emit(builder, nn::withoutTensorName(location), op,
                  {input, nn::scalarConstant(builder, location, parameters.scale),
                   nn::constant(builder, location, zeroPoint)});
}

}  // namespace

mlir::Value emitQuantize(mlir::OpBuilder& builder, mlir::Location location, mlir::Value real,
                         ops::Quantization parameters, ops::ElementType element) {
  return nn::annotate(emitScaling(builder, location, ops::Quantize{}, real, parameters, element),
                      parameters);
}

mlir::Value emitDequantize(mlir::OpBuilder& builder, mlir::Location location, mlir::Value integers,
                           ops::Quantization parameters, ops::ElementType element) {
  return emitScaling(builder, location, ops::Dequantize{}, integers, parameters, element);
}

mlir::Value emitRoundTrip(mlir::Value real, mlir::Location location, ops::Quantization parameters) {
  mlir::OpBuilder builder(real.getContext());
  builder.setInsertionPointAfterValue(real);
  return emitDequantize(builder, location, emitQuantize(builder, location, real, parameters),
                        parameters);
}

std::optional<ops::Quantization> parametersOf(mlir::Operation* scaling) {
  const std::optional<double> scale = nn::scalarOf(scaling->getOperand(1));
  const std::optional<double> zeroPoint = nn::scalarOf(scaling->getOperand(2));
  const ops::ElementType element = nn::typeOf(scaling->getOperand(2)).element;
  if (!scale || !zeroPoint || !(*scale > 0) || std::isinf(*scale) ||
      (element != ops::ElementType::i8 && element != ops::ElementType::i16)) {
    return std::nullopt;
  }
  return ops::Quantization{static_cast<float>(*scale), static_cast<int32_t>(*zeroPoint)};
}

std::optional<Quantized> quantizedSourceOf(mlir::Value real) {
  auto op = real.getDefiningOp<nn::DequantizeOp>();
  const std::optional<ops::Quantization> parameters = op ? parametersOf(op) : std::nullopt;
  return parameters ? std::optional(Quantized{op.getInput(), *parameters}) : std::nullopt;
}

}  // namespace quench::quantization
