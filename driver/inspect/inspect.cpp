#include "driver/inspect/inspect.h"

#include <set>

#include "artifact/region_rules.h"
#include "driver/inspect/bare_metal.h"
#include "driver/inspect/reproducibility.h"
#include "ops/multiply_adds.h"
#include "runtime/session.h"

namespace quench::driver {
namespace {

/// `i8` and `u8` as users know them: `int8` and `uint8`.
std::string spellOut(std::string_view type) {
  const bool isInteger = type[0] == 'i' || type[0] == 'u';
  return isInteger ? text(type[0] == 'u' ? "uint" : "int", type.substr(1)) : std::string(type);
}

std::string storageOfWeights(const ops::Graph& graph, const ops::Node& node) {
  if (!ops::hasWeights(node.op)) {
    return {};
  }
  const ops::Value& weights = graph.values[node.inputs[1]];
  const ops::WeightEncoding encoding = weights.constant.value_or(ops::Constant{}).layout.encoding;
  return spellOut(encoding == ops::WeightEncoding::plain ? toString(weights.type.element)
                                                         : toString(encoding));
}

std::vector<PortSummary> summarize(const ops::Graph& graph, std::span<const ops::Port> ports) {
  std::vector<PortSummary> summaries;
  for (const ops::Port& port : ports) {
    summaries.push_back(
        {port.name, graph.typeOf(port.value), graph.values[port.value].quantization});
  }
  return summaries;
}

void addRegions(const artifact::Program& program, Inspection& inspection) {
  const auto bytesOf = [&](std::span<const ops::ValueId> values) {
    int64_t total = 0;
    for (const ops::ValueId value : values) {
      total += program.graph.typeOf(value).byteSize();
    }
    return total;
  };
  for (const artifact::Region& region : program.regions) {
    const std::string& target = program.targets[region.target].name;
    for (OpSummary& op : std::span(inspection.ops).subspan(region.first, region.count)) {
      op.target = target;
      op.region = inspection.regions.size();
    }
    const artifact::RegionPorts ports =
        artifact::portsOf(program.graph, region.first, region.count);
    inspection.regions.push_back({target, region.first, region.count, bytesOf(ports.inputs),
                                  bytesOf(ports.outputs), std::ssize(region.blob), region.fastBytes,
                                  region.spilledBytes, region.scratchBytes});
  }
  for (const auto& [op, reason] : program.cpuReasons) {
    inspection.ops[op].reason = reason;
  }
  inspection.targets = program.targets;
  inspection.stripped = artifact::isStripped(program.graph);
}

}  // namespace

int64_t countWeightBytes(const ops::Graph& graph) {
  std::set<const std::byte*> seen;
  int64_t total = 0;
  for (const ops::Value& value : graph.values) {
    if (value.constant && !value.constant->bytes.empty() &&
        seen.insert(value.constant->bytes.data()).second) {
      total += std::ssize(value.constant->bytes);
    }
  }
  return total;
}

OpSummary summarize(const ops::Graph& graph, const ops::Node& node) {
  const ops::ElementType input = inputElementOf(graph, node);
  OpSummary summary{node.name,
                    ops::kindOf(node.op),
                    spellOut(toString(input)),
                    storageOfWeights(graph, node),
                    "cpu",
                    graph.typeOf(node.outputs[0]),
                    ops::countMultiplyAdds(graph, node),
                    ops::isFloat(input) && !doesNoArithmetic(node.op)};
  summary.fixedPoint = ops::rescaleOf(node.op) && ops::rescaleOf(node.op)->fixedPoint;
  return summary;
}

Inspection inspect(const runtime::Model& model, int64_t fileBytes) {
  const artifact::Program& program = model.program();
  const ops::Graph& graph = program.graph;
  Inspection inspection{
      .fileBytes = fileBytes,
      .weightBytes = countWeightBytes(graph),
      .arenaBytes = program.memory.arenaBytes,
      .liveBytes = artifact::liveBytes(program),
      .scratchBytes = runtime::Session::workspaceBytes(model, {}) - program.memory.arenaBytes,
      .instructionSet = std::string(model.instructionSet()),
      .cpu = program.cpu,
      .exact = isExact(program),
      .inputs = summarize(graph, graph.inputs),
      .outputs = summarize(graph, graph.outputs),
      .image = program.image,
      .provenance = program.provenance,
      .states = program.states};
  if (isMicrocontroller(program.cpu)) {
    inspection.scratchBytes = 0;
    inspection.instructionSet = "reference";
  }
  for (const ops::Node& node : graph.nodes) {
    inspection.ops.push_back(summarize(graph, node));
  }
  for (const artifact::FusedGroup& group : program.groups) {
    for (OpSummary& op : std::span(inspection.ops).subspan(group.first + 1, group.count - 1)) {
      op.fused = true;
    }
  }
  addRegions(program, inspection);
  return inspection;
}

}  // namespace quench::driver
