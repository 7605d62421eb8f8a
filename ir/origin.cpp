#include "ir/origin.h"

namespace quench::nn {
namespace {

llvm::SmallVector<mlir::Location> nodesOf(mlir::Location location) {
  const auto fused = mlir::dyn_cast<mlir::FusedLoc>(location);
  return fused ? llvm::to_vector(fused.getLocations()) : llvm::SmallVector{location};
}

mlir::Attribute tensorOf(mlir::Location location) {
  const auto fused = mlir::dyn_cast<mlir::FusedLoc>(location);
  return fused ? fused.getMetadata() : nullptr;
}

/// The part of the tensor's description that is an `Attribute`.
template <class Attribute>
Attribute partOf(mlir::Attribute tensor) {
  if (const auto parts = mlir::dyn_cast_if_present<mlir::ArrayAttr>(tensor)) {
    const auto* found = llvm::find_if(parts, llvm::IsaPred<Attribute>);
    tensor = found == parts.end() ? nullptr : *found;
  }
  return mlir::dyn_cast_if_present<Attribute>(tensor);
}

mlir::Location combine(llvm::ArrayRef<mlir::Location> nodes, mlir::Attribute tensor) {
  return mlir::FusedLoc::get(nodes, tensor, nodes.front().getContext());
}

}  // namespace

mlir::Location nodeLocation(mlir::MLIRContext* context, std::string_view node,
                            std::string_view opType) {
  const auto name = mlir::StringAttr::get(context, node);
  return opType.empty() ? mlir::NameLoc::get(name)
                        : mlir::NameLoc::get(name, nodeLocation(context, opType));
}

mlir::Location withTensorName(mlir::Location location, std::string_view tensor) {
  return combine(nodesOf(location),
                 tensor.empty() ? nullptr : mlir::StringAttr::get(location.getContext(), tensor));
}

mlir::Location withChannelFactors(mlir::Location location, llvm::ArrayRef<float> factors) {
  const auto name = partOf<mlir::StringAttr>(tensorOf(location));
  mlir::Builder builder(location.getContext());
  return name ? combine(nodesOf(location),
                        builder.getArrayAttr({name, builder.getDenseF32ArrayAttr(factors)}))
              : location;
}

mlir::Location mergeLocations(llvm::ArrayRef<mlir::Location> chain) {
  llvm::SmallVector<mlir::Location> nodes;
  for (const mlir::Location location : chain) {
    nodes.append(nodesOf(location));
  }
  return combine(nodes, tensorOf(chain.back()));
}

std::vector<SourceNode> sourceNodesOf(mlir::Location location) {
  std::vector<SourceNode> nodes;
  location->walk([&](mlir::Location part) {
    const auto named = mlir::dyn_cast<mlir::NameLoc>(part);
    if (!named) {
      return mlir::WalkResult::advance();
    }
    nodes.push_back({named.getName().str(), nodeNameOf(named.getChildLoc())});
    return mlir::WalkResult::skip();
  });
  return nodes;
}

std::string nodeNameOf(mlir::Location location) {
  const auto named = location->findInstanceOf<mlir::NameLoc>();
  return named ? named.getName().str() : "";
}

std::string tensorNameOf(mlir::Location location) {
  const auto name = partOf<mlir::StringAttr>(tensorOf(location));
  return name ? name.str() : "";
}

std::vector<float> channelFactorsOf(mlir::Location location) {
  const auto factors = partOf<mlir::DenseF32ArrayAttr>(tensorOf(location));
  return factors ? factors.asArrayRef().vec() : std::vector<float>();
}

}  // namespace quench::nn
