// Which nodes of a graph its outputs need, in which order, and under which names.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "onnx/onnx_pb.h"

namespace quench::frontend {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// A node without a name gets one such as `Conv_12`, from its op and position, that no other has.
std::vector<std::string> nodeNames(const NodeList& nodes);

/// The tensors that a node reads, with those that its subgraphs take from around them.
std::vector<std::string> namesReadBy(const onnx::NodeProto& node);

std::vector<std::string> namesOfOutputs(const onnx::GraphProto& graph,
                                        std::span<const int> outputs);
/// The positions of the graph's inputs that these of its outputs depend on, in rising order.
std::vector<int> inputsBehind(const onnx::GraphProto& graph, std::span<const int> outputs);

/// The positions of the nodes that `outputs` need, each after those that it reads from and
/// otherwise in the graph's own order. Refuses cycles, and tensors that two nodes yield.
std::vector<int> schedule(const NodeList& nodes, std::span<const std::string> outputs);

}  // namespace quench::frontend
