#include "ir/annotation.h"

namespace quench::nn {
namespace {

mlir::func::FuncOp ownerOf(mlir::BlockArgument argument) {
  return mlir::cast<mlir::func::FuncOp>(argument.getOwner()->getParentOp());
}

template <class Attribute>
Attribute attributeOf(mlir::Value value, llvm::StringRef name) {
  const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value);
  return argument ? ownerOf(argument).getArgAttrOfType<Attribute>(argument.getArgNumber(), name)
                  : value.getDefiningOp()->getAttrOfType<Attribute>(name);
}

void setAttribute(mlir::Value value, llvm::StringRef name, mlir::Attribute attribute) {
  if (const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value)) {
    ownerOf(argument).setArgAttr(argument.getArgNumber(), name, attribute);
  } else {
    value.getDefiningOp()->setAttr(name, attribute);
  }
}

}  // namespace

std::optional<ops::Quantization> annotationOf(mlir::Value value) {
  const auto scale = attributeOf<mlir::FloatAttr>(value, kScaleAttribute);
  const auto zeroPoint = attributeOf<mlir::IntegerAttr>(value, kZeroPointAttribute);
  if (!scale || !zeroPoint) {
    return std::nullopt;
  }
  return ops::Quantization{static_cast<float>(scale.getValueAsDouble()),
                           static_cast<int32_t>(zeroPoint.getInt())};
}

mlir::Value annotate(mlir::Value integers, ops::Quantization parameters) {
  mlir::Builder builder(integers.getContext());
  setAttribute(integers, kScaleAttribute, builder.getF32FloatAttr(parameters.scale));
  setAttribute(integers, kZeroPointAttribute, builder.getI32IntegerAttr(parameters.zeroPoint));
  return integers;
}

void annotateLike(mlir::Value integers, mlir::Value original) {
  if (const std::optional<ops::Quantization> parameters = annotationOf(original)) {
    annotate(integers, *parameters);
  }
}

}  // namespace quench::nn
