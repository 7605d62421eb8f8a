#include "driver/execution/engine.h"

#include "artifact/container.h"
#include "artifact/region_rules.h"
#include "data/files.h"
#include "simulator/simulator.h"

namespace quench::driver {
namespace {

class SimulatorEngine : public Engine {
 public:
  explicit SimulatorEngine(const std::shared_ptr<const runtime::Model>& model)
      : Engine(model, model->program()), simulator_(graph()) {}

  Result<std::vector<ops::Tensor>> run(std::span<const ops::Tensor> inputs,
                                       const TensorObserver& observer) override {
    return simulator_.run(inputs, observer);
  }

 private:
  simulator::Simulator simulator_;
};

class RuntimeEngine : public Engine {
 public:
  RuntimeEngine(const std::shared_ptr<const runtime::Model>& model,
                std::unique_ptr<runtime::Session> session)
      : Engine(model, model->program()),
        session_(std::move(session)),
        largestOutputs_(allocate(graph(), graph().outputs)) {}

  Result<std::vector<ops::Tensor>> run(std::span<const ops::Tensor> inputs,
                                       const TensorObserver& observer) override {
    for (size_t index = 0; observer && index < std::min(inputs.size(), graph().inputs.size());
         ++index) {
      observer(graph().inputs[index].value, inputs[index]);
    }
    StepResults results(observer);
    return runSession(*session_, inputs, largestOutputs_, observer ? &results : nullptr);
  }

  std::span<const artifact::Region> deviceRegions() const override {
    return session_->model().deviceRegions();
  }

 private:
  std::unique_ptr<runtime::Session> session_;
  std::vector<ops::Tensor> largestOutputs_;
};

}  // namespace

void StepResults::stepDone(const runtime::Step& step) {
  for (size_t index = 0; index < step.locations.size(); ++index) {
    observer_(step.locations[index].value, step.result(index));
  }
}

runtime::ModelOptions modelOptionsOf(const EngineOptions& options) {
  runtime::ModelOptions model = options.deployment.devices;
  if (options.kind == EngineKind::simulator) {
    model.regions = runtime::RegionUse::portable;
  }
  return model;
}

runtime::SessionOptions sessionOptionsOf(const EngineOptions& options) {
  return {.threads = options.threads,
          .fuse = options.fuse,
          .affinity = options.deployment.affinity,
          .waiting = options.deployment.waiting};
}

Result<std::unique_ptr<Engine>> Engine::create(const std::shared_ptr<const runtime::Model>& model,
                                               const EngineOptions& options) {
  if (options.kind == EngineKind::simulator) {
    QUENCH_REQUIRE(options.threads == 1,
                   "--threads is for the runtime; the simulator uses one thread");
    QUENCH_REQUIRE(
        options.deployment.affinity.empty() && options.deployment.waiting == runtime::Waiting::spin,
        "--affinity and --wait are for the runtime, not the simulator");
    QUENCH_TRY(artifact::checkPortable(model->program()));
    return std::make_unique<SimulatorEngine>(model);
  }
  QUENCH_ASSIGN(auto session, runtime::Session::create(model, sessionOptionsOf(options)));
  return std::make_unique<RuntimeEngine>(model, std::move(session));
}

std::vector<ops::Tensor> allocate(const ops::Graph& graph, std::span<const ops::Port> ports) {
  std::vector<ops::Tensor> tensors;
  for (const ops::Port& port : ports) {
    const ops::TensorType& type = graph.typeOf(port.value);
    tensors.emplace_back(type.element, ops::extentsOf(type.shape));
  }
  return tensors;
}

Result<std::vector<ops::Tensor>> runSession(runtime::Session& session,
                                            std::span<const ops::Tensor> inputs,
                                            std::span<ops::Tensor> largest,
                                            runtime::Observer* observer) {
  std::vector<ops::MutableTensorView> views;
  std::ranges::transform(largest, std::back_inserter(views), &ops::Tensor::mutableView);
  QUENCH_TRY(
      session.run(std::vector<ops::TensorView>(inputs.begin(), inputs.end()), views, observer));
  std::vector<ops::Tensor> outputs;
  for (size_t index = 0; index < views.size(); ++index) {
    views[index].shape = session.outputShape(index);
    outputs.emplace_back(views[index]);
  }
  return outputs;
}

Result<std::shared_ptr<const runtime::Model>> loadArtifact(const std::string& path,
                                                           const runtime::ModelOptions& options) {
  auto model = runtime::Model::load(path, options);
  if (!model.ok()) {
    QUENCH_ASSIGN(const std::string start, data::readFileStart(path));
    const bool startsRight = !start.empty() &&
                             static_cast<uint8_t>(start[0]) == artifact::kMagic[0] &&
                             data::kindOf(start) == data::FileKind::other;
    QUENCH_REQUIRE(startsRight, path, ": ", data::describeMismatch(start, "a Quench artifact"),
                   path.ends_with(".onnx") ? "; make one with quench compile" : "",
                   path.ends_with("split.json") ? "; name one of its parts" : "");
  }
  return model;
}

}  // namespace quench::driver
