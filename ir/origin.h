// ONNX's node and tensor names, which ride on locations so that they survive every pass.
//
// `loc("conv1")` names a node. `loc(fused<"out">["conv1", "bn1"])` says that the op does the work
// of two nodes, and that its result is the ONNX tensor `out`, perhaps with its axes reordered. A
// rewrite must drop the tensor name from an op whose result is anything else, which
// nn-name-results then calls `NODE#KIND`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/dialect.h"

namespace quench::nn {

/// The node's op type may go with it, as in `loc("conv1"("Conv"))`.
mlir::Location nodeLocation(mlir::MLIRContext* context, std::string_view node,
                            std::string_view opType = {});

/// The same nodes, with another tensor name or, if that is empty, with none.
mlir::Location withTensorName(mlir::Location location, std::string_view tensor);
inline mlir::Location withoutTensorName(mlir::Location location) {
  return withTensorName(location, "");
}

/// Says that the op's result is its ONNX tensor times a factor for each channel, as in
/// `loc(fused<["out", array<f32: 1, 4>]>["conv1"])`. A location without a tensor stays as it is.
mlir::Location withChannelFactors(mlir::Location location, llvm::ArrayRef<float> factors);

/// For an op that replaces a chain of ops: the nodes of them all, and the last one's tensor.
mlir::Location mergeLocations(llvm::ArrayRef<mlir::Location> chain);

struct SourceNode {
  std::string name;
  std::string opType;
};

/// Every node whose work the op does.
std::vector<SourceNode> sourceNodesOf(mlir::Location location);
/// The first node, or nothing if the location names none.
std::string nodeNameOf(mlir::Location location);
std::string tensorNameOf(mlir::Location location);
std::vector<float> channelFactorsOf(mlir::Location location);

}  // namespace quench::nn
