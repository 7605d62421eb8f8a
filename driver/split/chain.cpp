#include "driver/split/chain.h"

#include "driver/execution/process_memory.h"
#include "driver/execution/timing.h"
#include "runtime/part_options.h"

namespace quench::driver {

/// A part that is loaded, for one engine or the other.
struct Chain::Link {
  std::shared_ptr<const runtime::Model> model;
  std::unique_ptr<runtime::Session> session;
  std::unique_ptr<Engine> simulator;
};

Chain::Chain(std::shared_ptr<const SplitModel> model, const EngineOptions& options, bool oneAtATime)
    : Engine(model, model->outline()),
      model_(std::move(model)),
      options_(options),
      oneAtATime_(oneAtATime),
      workspace_(oneAtATime ? nullptr : std::make_shared<runtime::SharedWorkspace>()),
      sizes_(model_->outline().graph),
      links_(model_->parts().size()),
      times_(links_.size()) {
  for (const auto& [index, part] : llvm::enumerate(model_->parts())) {
    for (const ops::ValueId value : llvm::concat<const ops::ValueId>(part.inputs, part.outputs)) {
      slots_[value].lastPart = index;
    }
  }
  for (const ops::Port& output : model_->outline().graph.outputs) {
    slots_[output.value].lastPart = links_.size();
  }
}

Chain::~Chain() = default;

Result<std::unique_ptr<Chain>> Chain::create(std::shared_ptr<const SplitModel> model,
                                             const EngineOptions& options, bool oneAtATime) {
  std::unique_ptr<Chain> chain(new Chain(std::move(model), options, oneAtATime));
  QUENCH_ASSIGN(chain->devices_,
                runtime::chooseDevices(chain->program().targets, modelOptionsOf(options)));
  for (size_t index = 0; !oneAtATime && index < chain->links_.size(); ++index) {
    QUENCH_TRY(chain->load(index));
  }
  return chain;
}

std::span<const artifact::Region> Chain::deviceRegions() const {
  const bool usesDevices = modelOptionsOf(options_).regions == runtime::RegionUse::device;
  return usesDevices ? program().regions : std::span<const artifact::Region>();
}

Result<std::shared_ptr<const runtime::Model>> Chain::modelOfPart(size_t index) const {
  if (links_[index]) {
    return links_[index]->model;
  }
  const SplitModel::Part& part = model_->parts()[index];
  std::vector<artifact::Target> targets;
  targets.reserve(part.targets.size());
  for (const uint32_t target : part.targets) {
    targets.push_back(program().targets[target]);
  }
  const runtime::ModelOptions options =
      runtime::optionsForPart(modelOptionsOf(options_), targets, devices_);
  QUENCH_ASSIGN(auto model, loadArtifact(part.path, options));
  QUENCH_TRY(model_->checkUnchanged(part, model->program()));
  return model;
}

Status Chain::load(size_t index) {
  const Clock::time_point start = Clock::now();
  auto link = std::make_unique<Link>();
  QUENCH_ASSIGN(link->model, modelOfPart(index));
  if (options_.kind == EngineKind::simulator) {
    QUENCH_ASSIGN(link->simulator, Engine::create(link->model, options_));
  } else {
    runtime::SessionOptions options = sessionOptionsOf(options_);
    options.sharedWorkspace = workspace_;
    QUENCH_ASSIGN(link->session, runtime::Session::create(link->model, options));
  }
  links_[index] = std::move(link);
  times_[index].loadMs = millisecondsSince(start);
  return {};
}

void Chain::unload(size_t index) {
  links_[index].reset();
  for (auto& [value, slot] : slots_) {
    if (slot.lastPart <= index) {
      slot.memory.reset();
    }
  }
  returnFreeMemory();
}

Status Chain::runSession(const SplitModel::Part& part, runtime::Session& session,
                         const TensorObserver& observer) {
  llvm::SmallVector<ops::TensorView> inputs;
  for (const ops::ValueId value : part.inputs) {
    inputs.push_back(slots_[value].view);
  }
  llvm::SmallVector<ops::MutableTensorView> outputs;
  for (const ops::ValueId value : part.outputs) {
    std::optional<ops::Tensor>& memory = slots_[value].memory;
    if (!memory) {
      memory.emplace(graph().typeOf(value).element, ops::extentsOf(graph().typeOf(value).shape));
    }
    outputs.push_back(memory->mutableView());
  }
  StepResults results(observer);
  QUENCH_TRY(session.run(inputs, outputs, observer ? &results : nullptr));
  for (size_t index = 0; index < outputs.size(); ++index) {
    outputs[index].shape = session.outputShape(index);
    slots_[part.outputs[index]].view = outputs[index];
  }
  return {};
}

Status Chain::simulate(const SplitModel::Part& part, Engine& simulator,
                       const TensorObserver& observer) {
  std::vector<ops::Tensor> inputs;
  inputs.reserve(part.inputs.size());
  for (const ops::ValueId value : part.inputs) {
    inputs.emplace_back(slots_[value].view);
  }
  QUENCH_ASSIGN(std::vector<ops::Tensor> outputs, simulator.run(inputs, observer));
  for (const auto& [value, output] : llvm::zip(part.outputs, outputs)) {
    slots_[value].view = slots_[value].memory.emplace(std::move(output));
  }
  return {};
}

Status Chain::runPart(size_t index, const TensorObserver& observer) {
  const SplitModel::Part& part = model_->parts()[index];
  TensorObserver own;
  if (observer) {
    own = [&](ops::ValueId value, const ops::TensorView& tensor) {
      // It has seen the part's inputs before.
      if (!llvm::is_contained(part.inputs, part.values[value])) {
        observer(part.values[value], tensor);
      }
    };
  }
  const Link& link = *links_[index];
  const Clock::time_point start = Clock::now();
  const Status status =
      link.session ? runSession(part, *link.session, own) : simulate(part, *link.simulator, own);
  times_[index].runMs = millisecondsSince(start);
  return status.ok() ? status : within(status, part.path.filename().string());
}

Status Chain::runInPlace(std::span<const ops::TensorView> inputs, const TensorObserver& observer) {
  QUENCH_TRY(sizes_.bindInputs(inputs));
  for (const auto& [port, input] : llvm::zip(graph().inputs, inputs)) {
    slots_[port.value].view = input;
    if (observer) {
      observer(port.value, input);
    }
  }
  for (size_t index = 0; index < links_.size(); ++index) {
    QUENCH_TRY(links_[index] ? Status() : load(index));
    const Status status = runPart(index, observer);
    if (oneAtATime_) {
      unload(index);
    }
    QUENCH_TRY(status);
  }
  return {};
}

Result<std::vector<ops::Tensor>> Chain::run(std::span<const ops::Tensor> inputs,
                                            const TensorObserver& observer) {
  QUENCH_TRY(runInPlace(std::vector<ops::TensorView>(inputs.begin(), inputs.end()), observer));
  std::vector<ops::Tensor> outputs;
  for (const ops::Port& port : graph().outputs) {
    Slot& slot = slots_[port.value];
    outputs.emplace_back(slot.view);
    if (oneAtATime_) {
      slot.memory.reset();
    }
  }
  return outputs;
}

}  // namespace quench::driver
