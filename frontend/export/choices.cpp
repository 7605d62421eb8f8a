// The IR has no subgraphs, so a choice is written as a selection between two computed tensors.
#include "frontend/export/writers.h"
#include "ops/branches.h"

namespace quench::frontend::exporting {
namespace {

/// Whether no values of its operands can make the op fail.
bool alwaysWorks(const ops::Graph& graph, const ops::Node& node) {
  const auto isStatic = [&](ops::ValueId value) {
    return ops::isStatic(graph.typeOf(value).shape);
  };
  // With one operand there are no sizes that could disagree.
  if (ops::isOneOf<ops::Unary, ops::Cast, ops::Transpose>(node.op)) {
    return true;
  }
  const bool indexes = ops::isOneOf<ops::Gather, ops::Scatter>(node.op);
  const auto* binary = std::get_if<ops::Binary>(&node.op);
  using enum ops::BinaryKind;
  const bool divides = binary && llvm::is_contained({div, mod, remainder}, binary->kind) &&
                       ops::isInteger(graph.typeOf(node.inputs[0]).element);
  return llvm::all_of(node.inputs, isStatic) && llvm::all_of(node.outputs, isStatic) &&
         (!(indexes || divides) || graph.values[node.inputs[1]].constant);
}

}  // namespace

void checkBranches(const ops::Graph& graph) {
  const ops::Branches branches(graph);
  for (const auto& [index, node] : llvm::enumerate(graph.nodes)) {
    const bool alwaysRuns = branches.isNeeded(index, [](uint32_t) { return true; }) &&
                            branches.isNeeded(index, [](uint32_t) { return false; });
    require(alwaysRuns || alwaysWorks(graph, node), "node '", node.name,
            "' cannot be exported: it could fail in a run that does not take its branch or pass; "
            "fix the condition with --const, or give each dimension one size");
  }
}

/// Both operands have been computed, which `checkBranches` has found to be safe.
TensorId write(const ops::Choose& op, const Site& site) {
  require(site.type(1).shape == op.shape && site.type(2).shape == op.shape,
          "the size of its result depends on the branch; fix the condition with --const");
  Draft& draft = site.draft;
  if (site.type(1).element != ops::ElementType::boolean) {
    return draft.add("Where", site.inputs());
  }
  // Runtimes lack Where on booleans.
  const TensorId first = draft.add("And", {site.input(0), site.input(1)});
  return draft.add("Or",
                   {first, draft.add("And", {draft.add("Not", {site.input(0)}), site.input(2)})});
}

TensorId write(const ops::Expect&, const Site&) {
  refuse("ONNX cannot stop a run that needs more passes, or other shapes, than were compiled");
}

}  // namespace quench::frontend::exporting
