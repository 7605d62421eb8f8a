#include "runtime/schedule.h"

#include <algorithm>

#include "runtime/views.h"

namespace quench::runtime {

using artifact::Home;

Schedule::Schedule(const Model& model, bool fuse) : model_(model) {
  const artifact::Program& program = model.program();
  std::vector<uint32_t> available(program.graph.nodes.size(), 1);
  if (fuse) {
    for (const artifact::FusedGroup& group : program.groups) {
      available[group.first] = group.count;
    }
  }
  for (uint32_t node = 0; node < available.size();) {
    node += addEntry(node, available[node]);
  }
}

uint32_t Schedule::addEntry(uint32_t first, uint32_t available) {
  const std::vector<ops::Node>& nodes = model_.program().graph.nodes;
  const kernels::Kernel& anchor = model_.kernelOf(first);
  std::vector<const kernels::Stage*> stages;
  for (uint32_t node = first + 1; anchor.takesStages() && node < first + available; ++node) {
    const kernels::Stage* stage = model_.kernelOf(node).asStage();
    if (!stage) {
      break;
    }
    stages.push_back(stage);
  }

  Entry& entry = entries_.emplace_back(anchor.createTask(stages));
  entry.firstNode = first;
  entry.nodeCount = stages.size() + 1;
  entry.firstOperand = operands_.size();
  for (const ops::Node& node : std::span(nodes).subspan(first, entry.nodeCount)) {
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const ops::ValueId id : *ids) {
        addOperand(id);
      }
    }
  }
  entry.operandCount = operands_.size() - entry.firstOperand;
  return entry.nodeCount;
}

void Schedule::addOperand(ops::ValueId id) {
  const artifact::Program& program = model_.program();
  const ops::Value& value = program.graph.values[id];
  const artifact::Placement& placement = program.memory.placements[id];
  if (!value.constant) {
    const artifact::Buffer& buffer = program.memory.buffers[placement.buffer];
    if (buffer.home != Home::arena) {
      portUses_.push_back(
          {static_cast<uint32_t>(values_.size()), buffer.home, buffer.location, placement.offset});
    }
  }
  values_.push_back(id);
  operands_.push_back({value.type.element, ops::extentsOf(value.type.shape),
                       value.constant ? artifact::rowLength(value.type) : placement.pitch});
  // No op writes to a constant or an input, so one kind of pointer serves all operands.
  addresses_.push_back(value.constant ? const_cast<std::byte*>(value.constant->bytes.data())
                                      : nullptr);
}

bool Schedule::hasWork(const Entry& entry) const {
  const artifact::Program& program = model_.program();
  const ops::Node& node = program.graph.nodes[entry.firstNode];
  const kernels::Operands operands = operandsOf(entry);
  const auto isEmpty = [](const kernels::Operand& operand) { return operand.size() == 0; };
  if (std::ranges::all_of(operands.last(node.outputs.size()), isEmpty)) {
    return false;
  }
  const auto isConstant = [&](ops::ValueId id) {
    return program.graph.values[id].constant.has_value();
  };
  return entry.nodeCount > 1 || node.inputs.empty() ||
         std::ranges::any_of(node.inputs, isConstant) || !isInPlace(program.memory, node, operands);
}

void Schedule::bind(int threads) {
  scratchBytes_ = 0;
  parallel_ = false;
  for (Entry& entry : entries_) {
    kernels::Demand& demand = entry.demand;
    demand =
        hasWork(entry) ? entry.task->bind(operandsOf(entry), {threads}) : kernels::Demand{0, 0};
    demand.scratchBytes = roundUp(demand.scratchBytes, kernels::kCacheLine);
    scratchBytes_ = std::max(scratchBytes_, demand.parts * demand.scratchBytes);
    parallel_ = parallel_ || demand.parts > 1;
  }
}

int64_t Schedule::arenaBytes() const {
  return roundUp(model_.program().memory.arenaBytes, kernels::kCacheLine);
}

void Schedule::placeWorkspace(std::byte* workspace) {
  const artifact::Program& program = model_.program();
  for (size_t operand = 0; operand < values_.size(); ++operand) {
    if (program.graph.values[values_[operand]].constant) {
      continue;
    }
    const artifact::Placement& placement = program.memory.placements[values_[operand]];
    const artifact::Buffer& buffer = program.memory.buffers[placement.buffer];
    if (buffer.home == Home::arena) {
      addresses_[operand] = workspace + buffer.location + placement.offset;
    }
  }
  scratch_ = workspace + arenaBytes();
}

void Schedule::placePorts(std::span<const ops::TensorView> inputs,
                          std::span<const ops::MutableTensorView> outputs) {
  for (const PortUse& use : portUses_) {
    std::byte* start = use.home == Home::input ? const_cast<std::byte*>(inputs[use.port].data)
                                               : outputs[use.port].data;
    addresses_[use.operand] = start + use.offset;
  }
}

}  // namespace quench::runtime
