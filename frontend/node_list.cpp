#include "frontend/node_list.h"

#include "llvm/ADT/STLExtras.h"
#include "onnx/onnx_pb.h"

#include "frontend/schedule.h"

namespace quench::frontend {

std::vector<ListedNode> listNodes(OnnxModel& model) {
  const auto& nodes = model.proto().graph().node();
  std::vector<ListedNode> listed;
  for (const auto& [name, node] : llvm::zip(nodeNames(nodes), nodes)) {
    listed.push_back({name,
                      node.op_type(),
                      {node.input().begin(), node.input().end()},
                      {node.output().begin(), node.output().end()}});
  }
  return listed;
}

}  // namespace quench::frontend
