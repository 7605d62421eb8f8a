#include "driver/compare/device_layers.h"

#include "artifact/region_rules.h"

namespace quench::driver {
namespace {

std::set<ops::ValueId> findValuesOnDevices(const Engine& engine) {
  const ops::Graph& graph = engine.graph();
  std::set<ops::ValueId> values;
  for (const artifact::Region& region : engine.deviceRegions()) {
    for (const ops::Node& node : std::span(graph.nodes).subspan(region.first, region.count)) {
      values.insert(node.outputs.begin(), node.outputs.end());
    }
    for (const ops::ValueId id : artifact::portsOf(graph, region.first, region.count).outputs) {
      values.erase(id);
    }
  }
  return values;
}

}  // namespace

Result<std::unique_ptr<DeviceLayers>> DeviceLayers::create(
    const Engine& engine, const runtime::Model* whole, std::vector<LayerPair>& pairs,
    const data::DataSet& samples, const EngineOptions& options, Reporter& reporter) {
  std::set<ops::ValueId> values = findValuesOnDevices(engine);
  const auto staysOnDevice = [&](const LayerPair& pair) { return values.contains(pair.value); };
  const auto count = std::ranges::count_if(pairs, staysOnDevice);
  if (count == 0) {
    return std::unique_ptr<DeviceLayers>();
  }
  const std::string these = text("layers that stay on a device (", count, " of them) are ");
  if (!whole || artifact::isStripped(engine.graph())) {
    reporter.note(text(these, "not listed, since the portable copy ",
                       whole ? "was stripped" : "is not in memory"));
    std::erase_if(pairs, staysOnDevice);
    return std::unique_ptr<DeviceLayers>();
  }
  reporter.note(these + "measured on the portable copy");
  QUENCH_ASSIGN(const auto portable, runtime::Model::createPortable(whole->program()));
  QUENCH_ASSIGN(auto onCpu, Engine::create(portable, options));
  return std::unique_ptr<DeviceLayers>(
      new DeviceLayers(std::move(values), std::move(onCpu), samples));
}

Status DeviceLayers::run(const data::Sample& sample, const TensorObserver& observer) {
  QUENCH_TRY(stream_.run(sample, [&](ops::ValueId id, const ops::TensorView& tensor) {
    if (values_.contains(id)) {
      observer(id, tensor);
    }
  }));
  return {};
}

}  // namespace quench::driver
