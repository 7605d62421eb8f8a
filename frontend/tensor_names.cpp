#include "frontend/tensor_names.h"

#include "onnx/onnx_pb.h"

namespace quench::frontend {

std::set<std::string_view> tensorNames(OnnxModel& model) {
  const onnx::GraphProto& graph = model.proto().graph();
  std::set<std::string_view> names;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    names.insert(input.name());
  }
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    names.insert(tensor.name());
  }
  for (const onnx::SparseTensorProto& tensor : graph.sparse_initializer()) {
    names.insert(tensor.values().name());
  }
  for (const onnx::NodeProto& node : graph.node()) {
    names.insert(node.output().begin(), node.output().end());
  }
  // A node gives this name to a result that nothing needs.
  names.erase("");
  return names;
}

}  // namespace quench::frontend
