#include "codegen/codegen.h"

#include <map>
#include <set>

#include "codegen/aliasing.h"
#include "codegen/arena.h"
#include "ir/to_graph.h"
#include "kernels/packing.h"

namespace quench::codegen {
namespace {

std::vector<artifact::FusedGroup> collectGroups(std::span<mlir::Operation* const> nodes) {
  std::vector<artifact::FusedGroup> groups;
  for (uint32_t index = 1; index < nodes.size(); ++index) {
    if (!nodes[index]->hasAttr(nn::kFusedAttribute)) {
      continue;
    }
    if (groups.empty() || groups.back().first + groups.back().count != index) {
      groups.push_back({index - 1, 1});
    }
    ++groups.back().count;
  }
  return groups;
}

/// Each output is memory of the caller's own, so one that is an input, a constant or another output
/// becomes a copy.
void separateOutputs(ops::Graph& graph) {
  std::set<ops::ValueId> taken;
  for (const ops::Port& input : graph.inputs) {
    taken.insert(input.value);
  }
  for (ops::Port& output : graph.outputs) {
    if (!graph.values[output.value].constant && taken.insert(output.value).second) {
      continue;
    }
    const ops::TensorType type = graph.typeOf(output.value);
    const auto copy = static_cast<ops::ValueId>(graph.values.size());
    graph.values.push_back({output.name, type});
    graph.nodes.push_back({output.name, ops::Reshape{type.shape}, {output.value}, {copy}});
    output.value = copy;
  }
}

/// Packs each constant that serves only as weights, and only in one layout.
void packWeights(ops::Graph& graph, std::vector<ops::Tensor>& storage) {
  std::map<ops::ValueId, ops::WeightLayout> layouts;
  for (const ops::Node& node : graph.nodes) {
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const ops::ValueId id = node.inputs[index];
      const ops::WeightLayout wanted = index == 1 && ops::hasWeights(node.op)
                                           ? kernels::preferredLayout(node.op, graph.typeOf(id))
                                           : ops::WeightLayout{};
      ops::WeightLayout& agreed = layouts.try_emplace(id, wanted).first->second;
      agreed = agreed == wanted ? wanted : ops::WeightLayout{};
    }
  }
  for (const auto& [id, layout] : layouts) {
    ops::Value& value = graph.values[id];
    if (!value.constant || layout.isPlain()) {
      continue;
    }
    const ops::Extents shape = ops::extentsOf(value.type.shape);
    ops::Tensor& packed = storage.emplace_back(
        value.type.element, ops::Extents{ops::storedElementCount(layout, shape)});
    ops::convertLayout(value.type.element, shape, {}, value.constant->bytes, layout,
                       packed.mutableView().bytes());
    value.constant = {packed.view().bytes(), layout};
  }
}

void planMemory(artifact::Program& program) {
  assignBuffers(program);
  const std::vector<ops::Interval> lifetimes = artifact::bufferLifetimes(program);
  std::vector<artifact::Buffer*> inArena;
  std::vector<ArenaRequest> requests;
  for (const auto& [buffer, lifetime] : llvm::zip(program.memory.buffers, lifetimes)) {
    if (buffer.home == artifact::Home::arena) {
      inArena.push_back(&buffer);
      requests.push_back({buffer.size, lifetime});
    }
  }
  const ArenaLayout layout = layOutArena(requests);
  program.memory.arenaBytes = layout.size;
  for (const auto& [buffer, offset] : llvm::zip(inArena, layout.offsets)) {
    buffer->location = offset;
  }
}

}  // namespace

Result<GeneratedProgram> generate(mlir::func::FuncOp function) {
  QUENCH_ASSIGN(nn::ConvertedFunction converted, nn::toGraph(function));
  GeneratedProgram generated{{std::move(converted.graph)}, {}, std::move(converted.values)};
  artifact::Program& program = generated.program;
  program.groups = collectGroups(converted.nodes);
  separateOutputs(program.graph);
  generated.values.resize(program.graph.values.size());
  packWeights(program.graph, generated.packedWeights);
  planMemory(program);
  QUENCH_TRY(within(artifact::validate(program), "the compiled program is invalid"));
  return generated;
}

}  // namespace quench::codegen
