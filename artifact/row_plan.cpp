#include "artifact/row_plan.h"

#include <map>

#include "artifact/fusion.h"

namespace quench::artifact {

RowPlan::RowPlan(const ops::Graph& graph, std::vector<Layer> layers, int64_t rows)
    : layers_(std::move(layers)) {
  std::map<ops::ValueId, size_t> makers;
  for (size_t index = 0; index < layers_.size(); ++index) {
    Layer& layer = layers_[index];
    for (const ops::Node& node : std::span(graph.nodes).subspan(layer.first, layer.count)) {
      for (size_t input = 0; input < node.inputs.size(); ++input) {
        const auto maker = makers.find(node.inputs[input]);
        if (maker == makers.end() || maker->second == index) {
          continue;
        }
        const ops::WindowAxis window = *rowWindowOf(graph, node, input);
        Layer& source = layers_[maker->second];
        layer.sources.push_back({maker->second, window});
        source.readers.push_back({index, window});
        if (std::ranges::count(source.results, maker->first) == 0) {
          source.results.push_back(maker->first);
        }
      }
      makers[node.outputs[0]] = index;
      layer.height = graph.typeOf(node.outputs[0]).shape[1].value();
    }
    if (index + 1 < layers_.size()) {
      layer.results.push_back(graph.nodes[layer.first + layer.count - 1].outputs[0]);
    }
  }
  setRows(rows);
}

void RowPlan::setRows(int64_t rows) {
  const int64_t height = layers_.back().height;
  rows = roundUp(std::min(rows, height), layers_.back().unit);
  for (Layer& layer : layers_) {
    layer.stride = roundUp(ceilDiv(rows * layer.height, height), layer.unit);
  }
}

int64_t RowPlan::firstNeeded(size_t layer, const int64_t* done) const {
  int64_t first = layers_[layer].height;
  for (const auto& [reader, window] : layers_[layer].readers) {
    if (done[reader] < window.output) {
      first = std::min(first, std::max<int64_t>(window.source(done[reader], 0), 0));
    }
  }
  return first;
}

int64_t imageRowBytes(const ops::TensorType& type) {
  return type.shape[2].value() * type.shape[3].value() * ops::byteWidth(type.element);
}

}  // namespace quench::artifact
