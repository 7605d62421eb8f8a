#include "ir/origin.h"

namespace quench::nn {
namespace {

llvm::SmallVector<mlir::Location> nodesOf(mlir::Location location) {
  const auto fused = mlir::dyn_cast<mlir::FusedLoc>(location);
  return fused ? llvm::to_vector(fused.getLocations()) : llvm::SmallVector{location};
}

mlir::Location combine(llvm::ArrayRef<mlir::Location> nodes, std::string_view tensor) {
  mlir::MLIRContext* context = nodes.front().getContext();
  return mlir::FusedLoc::get(
      nodes, tensor.empty() ? nullptr : mlir::StringAttr::get(context, tensor), context);
}

}  // namespace

mlir::Location nodeLocation(mlir::MLIRContext* context, std::string_view node) {
  return mlir::NameLoc::get(mlir::StringAttr::get(context, node));
}

mlir::Location withTensorName(mlir::Location location, std::string_view tensor) {
  return combine(nodesOf(location), tensor);
}

mlir::Location mergeLocations(llvm::ArrayRef<mlir::Location> chain) {
  llvm::SmallVector<mlir::Location> nodes;
  for (const mlir::Location location : chain) {
    nodes.append(nodesOf(location));
  }
  return combine(nodes, tensorNameOf(chain.back()));
}

std::string nodeNameOf(mlir::Location location) {
  const auto named = location->findInstanceOf<mlir::NameLoc>();
  return named ? named.getName().str() : "";
}

std::string tensorNameOf(mlir::Location location) {
  const auto fused = mlir::dyn_cast<mlir::FusedLocWith<mlir::StringAttr>>(location);
  return fused ? fused.getMetadata().str() : "";
}

}  // namespace quench::nn
