#include "codegen/codegen.h"

#include <set>

#include "codegen/bands.h"
#include "codegen/memory_plan.h"
#include "codegen/microcontroller.h"
#include "codegen/regions.h"
#include "codegen/weights.h"
#include "ir/to_graph.h"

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
    graph.values.push_back({.name = output.name,
                            .type = type,
                            .quantization = graph.values[output.value].quantization});
    graph.nodes.push_back({output.name, ops::Reshape{type.shape}, {output.value}, {copy}});
    output.value = copy;
  }
}

}  // namespace

Result<GeneratedProgram> generate(mlir::func::FuncOp function, const ops::Cpu& cpu) {
  QUENCH_ASSIGN(nn::ConvertedFunction converted, nn::toGraph(function));
  GeneratedProgram generated{{std::move(converted.graph)}, {}, std::move(converted.values)};
  artifact::Program& program = generated.program;
  program.groups = collectGroups(converted.nodes);
  QUENCH_TRY(collectRegions(converted.nodes, program));
  separateOutputs(program.graph);
  generated.values.resize(program.graph.values.size());
  program.cpu = cpu.name;
  packWeights(generated, cpu.packing);
  if (cpu.isMicrocontroller()) {
    QUENCH_TRY(planForMicrocontroller(generated));
  } else {
    program.bands = chooseBands(program);
    planMemory(program);
  }
  QUENCH_TRY(within(artifact::validate(program), "the compiled program is invalid"));
  return generated;
}

}  // namespace quench::codegen
