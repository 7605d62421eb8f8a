#include "driver/compare/layer_pairs.h"

#include <map>
#include <set>

namespace quench::driver {

bool passesValuesOn(const ops::Graph& graph, const ops::Node& node) {
  if (node.inputs.empty()) {
    return false;
  }
  if (ops::isOneOf<ops::Reshape, ops::Transpose, ops::Slice, ops::Concat, ops::Pad, ops::Broadcast,
                   ops::Gather, ops::Cast, ops::Quantize, ops::Dequantize, ops::Choose>(node.op)) {
    return true;
  }
  // On integers, a clamp, a maximum or a nearest neighbour.
  const ops::Value& result = graph.values[node.outputs[0]];
  return !ops::isFloat(result.type.element) && !ops::rescaleOf(node.op) &&
         !ops::isOneOf<ops::Lookup>(node.op) &&
         (ops::isOneOf<ops::Unary>(node.op) ||
          result.quantization == graph.values[node.inputs[0]].quantization);
}

std::vector<LayerPair> pairLayers(const ops::Graph& reference, const ops::Graph& candidate) {
  std::map<std::string_view, ops::ValueId> byName;
  for (const ops::Node& node : reference.nodes) {
    byName[reference.values[node.outputs[0]].name] = node.outputs[0];
  }
  byName.erase("");
  std::vector<LayerPair> pairs;
  std::set<ops::ValueId> paired;
  std::vector<std::optional<size_t>> workers(candidate.values.size());
  for (size_t index = 0; index < candidate.nodes.size(); ++index) {
    const ops::Node& node = candidate.nodes[index];
    std::optional<size_t> worker;
    const auto consider = [&](std::optional<size_t> other) {
      if (other && (!worker || ops::hasWeights(candidate.nodes[*other].op))) {
        worker = other;
      }
    };
    for (const ops::ValueId input : node.inputs) {
      consider(workers[input]);
    }
    consider(passesValuesOn(candidate, node) ? std::nullopt : std::optional(index));
    for (const ops::ValueId output : node.outputs) {
      workers[output] = worker;
    }
    const ops::ValueId id = node.outputs[0];
    const ops::Value& value = candidate.values[id];
    const auto twin = byName.find(value.name);
    if (twin != byName.end() && reference.typeOf(twin->second).shape == value.type.shape) {
      // Indices and flags have no small errors.
      const bool isReal = reference.typeOf(twin->second).element == ops::ElementType::f32 &&
                          (ops::isFloat(value.type.element) || value.quantization);
      pairs.push_back({index, id, twin->second, isReal ? worker : std::nullopt,
                       !paired.insert(twin->second).second});
      workers[id] = isReal ? std::nullopt : worker;
    }
  }
  return pairs;
}

}  // namespace quench::driver
