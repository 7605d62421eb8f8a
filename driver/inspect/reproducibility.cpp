#include "driver/inspect/reproducibility.h"

#include "llvm/ADT/STLExtras.h"

#include "codegen/regions.h"
#include "kernels/reference/reference.h"

namespace quench::driver {

bool doesNoArithmetic(const ops::Op& op) {
  return std::visit(
      []<class Kind>(const Kind&) {
        return llvm::is_one_of<Kind, ops::Reshape, ops::Transpose, ops::Slice, ops::Concat,
                               ops::Pad, ops::Broadcast, ops::Gather, ops::Cast,
                               ops::Quantize>::value;
      },
      op);
}

ops::ElementType inputElementOf(const ops::Graph& graph, const ops::Node& node) {
  return graph.typeOf(node.inputs.empty() ? node.outputs[0] : node.inputs[0]).element;
}

std::vector<bool> findVaryingValues(const artifact::Program& program) {
  const ops::Graph& graph = program.graph;
  const std::vector<bool> areOnDevices = codegen::findOpsOnDevices(program);
  std::vector<bool> varies(graph.values.size());
  for (const auto& [node, isOnDevice] : llvm::zip_equal(graph.nodes, areOnDevices)) {
    const ops::ElementType input = inputElementOf(graph, node);
    const bool isFree = ops::isFloat(input) && !node.fixedOrder && !doesNoArithmetic(node.op) &&
                        (isOnDevice || !ops::isElementwise(node.op));
    const bool mayDiffer =
        isFree || !kernels::reference::isReproducible(node.op, input) ||
        std::ranges::any_of(node.inputs, [&](ops::ValueId id) { return varies[id]; });
    for (const ops::ValueId output : node.outputs) {
      varies[output] = mayDiffer;
    }
  }
  return varies;
}

bool isExact(const artifact::Program& program) {
  const std::vector<bool> varies = findVaryingValues(program);
  for (size_t id = 0; id < varies.size(); ++id) {
    if (varies[id] && !ops::isFloat(program.graph.values[id].type.element)) {
      return false;
    }
  }
  return true;
}

}  // namespace quench::driver
