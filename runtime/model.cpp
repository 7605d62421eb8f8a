#include "runtime/model.h"

#include "artifact/reader.h"
#include "artifact/region_rules.h"
#include "kernels/choice.h"
#include "kernels/instruction_set.h"
#include "runtime/loaded_regions.h"
#include "runtime/processors.h"

namespace quench::runtime {

Model::Model(artifact::Program program, MappedFile file)
    : file_(std::move(file)), program_(std::move(program)) {}

Model::~Model() = default;

std::string_view Model::kernelName(size_t node) const {
  if (kernels_[node]) {
    return kernels_[node]->name();
  }
  const auto next = std::ranges::upper_bound(deviceRegions_, node, {}, &artifact::Region::first);
  return program_.targets[std::prev(next)->target].name;
}

std::vector<DeviceInUse> Model::devices() const {
  std::vector<DeviceInUse> open;
  for (size_t target = 0; loadedRegions_ && target < program_.targets.size(); ++target) {
    if (const Device* device = loadedRegions_->deviceOf(target)) {
      open.push_back({program_.targets[target].name, device->index(),
                      std::string(textOf(device->info().name))});
    }
  }
  return open;
}

int64_t Model::copiedWeightBytes() const {
  int64_t total = 0;
  for (const std::unique_ptr<kernels::Kernel>& kernel : kernels_) {
    total += kernel ? kernel->ownWeightBytes() : 0;
  }
  return total;
}

CacheUse Model::cacheUse() const {
  return loadedRegions_ ? loadedRegions_->cacheUse() : CacheUse();
}

Result<std::shared_ptr<const Model>> Model::load(const std::string& path,
                                                 const ModelOptions& options) {
  QUENCH_ASSIGN(MappedFile file, within(MappedFile::open(path), path));
  const artifact::Release release = std::bind_front(&MappedFile::release, &file);
  QUENCH_ASSIGN(artifact::Program program, within(artifact::read(file.bytes(), release), path));
  return within(prepare(std::move(program), std::move(file), options), path);
}

Result<std::shared_ptr<const Model>> Model::create(artifact::Program program,
                                                   const ModelOptions& options) {
  return prepare(std::move(program), {}, options);
}

Result<std::shared_ptr<const Model>> Model::createPortable(artifact::Program program) {
  return create(std::move(program), {.regions = RegionUse::portable});
}

Result<std::shared_ptr<const Model>> Model::prepare(artifact::Program program, MappedFile file,
                                                    const ModelOptions& options) {
  QUENCH_ASSIGN(const kernels::Microkernels* microkernels, kernels::chooseInstructionSet());
  std::shared_ptr<Model> model(new Model(std::move(program), std::move(file)));
  model->instructionSet_ = microkernels->name;
  model->microkernels_ = microkernels;
  QUENCH_TRY(model->loadRegions(options));
  model->prepareKernels();
  return model;
}

Status Model::loadRegions(const ModelOptions& options) {
  QUENCH_ASSIGN(const std::vector<DeviceChoice> choices, chooseDevices(program_.targets, options));
  if (options.regions == RegionUse::portable) {
    return artifact::checkPortable(program_);
  }
  deviceRegions_ = program_.regions;
  if (options.regions == RegionUse::device && !deviceRegions_.empty()) {
    QUENCH_ASSIGN(loadedRegions_, LoadedRegions::load(program_, choices, options));
  }
  return {};
}

void Model::prepareKernels() {
  const ops::Graph& graph = program_.graph;
  kernels_.resize(graph.nodes.size());
  const auto& [processor, hints] = program_.tuning;
  const bool isTuned = !hints.empty() && processor == processorName(instructionSet_);
  auto region = deviceRegions_.begin();
  for (uint32_t index = 0; index < graph.nodes.size(); ++index) {
    const ops::Node& node = graph.nodes[index];
    if (region != deviceRegions_.end() && index >= region->first) {
      if (ops::hasWeights(node.op) && graph.values[node.inputs[1]].constant) {
        release(graph.values[node.inputs[1]].constant->bytes);
      }
      region += index + 1 == region->first + region->count ? 1 : 0;
      continue;
    }
    const auto found = isTuned ? hints.find(index) : hints.end();
    const ops::KernelHint hint = found == hints.end() ? ops::KernelHint() : found->second;
    kernels_[index] = kernels::prepare(graph, node, *microkernels_, hint);
    if (kernels_[index]->hasOwnWeights()) {
      release(graph.values[node.inputs[1]].constant->bytes);
    }
  }
}

void Model::release(std::span<const std::byte> bytes) const {
  if (!file_.bytes().empty()) {
    file_.release(bytes);
  }
}

}  // namespace quench::runtime
