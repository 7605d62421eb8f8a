// Converts tensor types between MLIR and ops/.
#include "ir/dialect.h"

namespace quench::nn {

mlir::Type toMlir(mlir::MLIRContext* context, ops::ElementType element) {
  mlir::Builder builder(context);
  return ops::withType(element, [&]<class T>() -> mlir::Type {
    if constexpr (std::is_same_v<T, ops::Boolean>) {
      return builder.getI1Type();
    } else if constexpr (std::is_same_v<T, ops::Half>) {
      return builder.getF16Type();
    } else if constexpr (std::is_floating_point_v<T>) {
      return sizeof(T) == 4 ? builder.getF32Type() : builder.getF64Type();
    } else if constexpr (std::is_signed_v<T>) {
      return builder.getIntegerType(sizeof(T) * 8);
    } else {
      return builder.getIntegerType(sizeof(T) * 8, /*isSigned=*/false);
    }
  });
}

mlir::RankedTensorType toMlir(mlir::MLIRContext* context, const ops::TensorType& type) {
  llvm::SmallVector<int64_t> extents;
  for (const ops::Dim& dim : type.shape) {
    extents.push_back(dim.isConstant() ? dim.value() : mlir::ShapedType::kDynamic);
  }
  return mlir::RankedTensorType::get(
      extents, toMlir(context, type.element),
      ops::isStatic(type.shape) ? mlir::Attribute() : DimsAttr::get(context, type.shape));
}

Result<ops::ElementType> elementFromMlir(mlir::Type type) {
  for (size_t index = 0; index < enumNames(ops::ElementType{}).size(); ++index) {
    const auto element = static_cast<ops::ElementType>(index);
    if (toMlir(type.getContext(), element) == type) {
      return element;
    }
  }
  return fail("the element type is not supported");
}

Result<ops::TensorType> fromMlir(mlir::Type type) {
  const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
  QUENCH_REQUIRE(tensor, "the type is not a ranked tensor");
  QUENCH_REQUIRE(tensor.getShape().size() <= ops::kMaxRank, "rank ", tensor.getRank(),
                 " is above the limit of ", ops::kMaxRank);
  ops::TensorType result;
  QUENCH_ASSIGN(result.element, elementFromMlir(tensor.getElementType()));
  if (tensor.hasStaticShape() && !tensor.getEncoding()) {
    result.shape = {tensor.getShape().begin(), tensor.getShape().end()};
  } else {
    const auto dims = mlir::dyn_cast_if_present<DimsAttr>(tensor.getEncoding());
    QUENCH_REQUIRE(dims, "a shape that is not static needs an #nn.dims encoding");
    result.shape = dims.getShape();
    QUENCH_REQUIRE(toMlir(type.getContext(), result) == type, "the encoding ", result.shape,
                   " does not match the type's shape");
  }
  QUENCH_TRY(ops::checkLimits(result));
  return result;
}

ops::TensorType typeOf(mlir::Value value) { return *fromMlir(value.getType()); }

}  // namespace quench::nn
