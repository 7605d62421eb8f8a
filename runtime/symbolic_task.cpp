#include "runtime/symbolic_task.h"

#include "kernels/choice.h"
#include "kernels/fallback.h"
#include "ops/symbols.h"

namespace quench::runtime {

bool SymbolicTask::mayMeetEmptyInput(const ops::Graph& graph, const ops::Node& node) {
  const auto mayVanishAlone = [&](const ops::Dim& dim) {
    const auto lacksIt = [&](ops::ValueId result) {
      return std::ranges::count(graph.typeOf(result).shape, dim) == 0;
    };
    return !dim.isConstant() && dim.bounds().low <= 0 && std::ranges::any_of(node.outputs, lacksIt);
  };
  return std::ranges::any_of(node.inputs, [&](ops::ValueId input) {
    return std::ranges::any_of(graph.typeOf(input).shape, mayVanishAlone);
  });
}

SymbolicTask::SymbolicTask(const Model& model, uint32_t node, kernels::Stages stages)
    : symbolic_(model.program().graph.nodes[node]), node_(symbolic_) {
  const ops::Graph& graph = model.program().graph;
  if (!ops::isStatic(node_.op)) {
    ownKernel_ = kernels::prepare(graph, node_, model.microkernels());
  }
  task_ = (ownKernel_ ? *ownKernel_ : model.kernelOf(node)).createTask(stages);
  if (mayMeetEmptyInput(graph, node_)) {
    referenceKernel_ = kernels::prepareFallback(graph, node_);
    referenceTask_ = referenceKernel_->createTask({});
  }
}

int64_t SymbolicTask::reserveScratch(kernels::Operands largest, int threads) {
  const auto demandOf = [&](const std::unique_ptr<kernels::Task>& task) {
    return task ? task->bind(largest, {threads}).scratchBytes : 0;
  };
  return std::max(demandOf(task_), demandOf(referenceTask_)) + kernels::kScratchMargin;
}

kernels::Demand SymbolicTask::bind(kernels::Operands operands, const kernels::Team& team) {
  const auto isEmpty = [](const kernels::Operand& operand) { return operand.size() == 0; };
  bound_ =
      (referenceTask_ && std::ranges::any_of(operands, isEmpty) ? referenceTask_ : task_).get();
  return bound_->bind(operands, team);
}

}  // namespace quench::runtime
