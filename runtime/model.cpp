#include "runtime/model.h"

#include "artifact/reader.h"
#include "kernels/choice.h"
#include "kernels/instruction_set.h"
#include "runtime/processors.h"

namespace quench::runtime {

Model::Model(artifact::Program program, MappedFile file)
    : file_(std::move(file)), program_(std::move(program)) {}

Model::~Model() = default;

std::string_view Model::kernelName(size_t node) const { return kernels_[node]->name(); }

Result<std::shared_ptr<const Model>> Model::load(const std::string& path) {
  QUENCH_ASSIGN(MappedFile file, within(MappedFile::open(path), path));
  const artifact::Release release = std::bind_front(&MappedFile::release, &file);
  QUENCH_ASSIGN(artifact::Program program, within(artifact::read(file.bytes(), release), path));
  return prepare(std::move(program), std::move(file));
}

Result<std::shared_ptr<const Model>> Model::create(artifact::Program program) {
  return prepare(std::move(program), {});
}

Result<std::shared_ptr<const Model>> Model::prepare(artifact::Program program, MappedFile file) {
  QUENCH_ASSIGN(const kernels::Microkernels* microkernels, kernels::chooseInstructionSet());
  std::shared_ptr<Model> model(new Model(std::move(program), std::move(file)));
  model->instructionSet_ = microkernels->name;
  model->microkernels_ = microkernels;
  const ops::Graph& graph = model->program_.graph;
  model->kernels_.reserve(graph.nodes.size());
  const auto& [processor, hints] = model->program_.tuning;
  const bool isTuned = !hints.empty() && processor == processorName(microkernels->name);
  for (const ops::Node& node : graph.nodes) {
    const auto found = isTuned ? hints.find(model->kernels_.size()) : hints.end();
    const ops::KernelHint hint = found == hints.end() ? ops::KernelHint() : found->second;
    model->kernels_.push_back(kernels::prepare(graph, node, *microkernels, hint));
    if (model->kernels_.back()->hasOwnWeights() && !model->file_.bytes().empty()) {
      model->file_.release(graph.values[node.inputs[1]].constant->bytes);
    }
  }
  return model;
}

}  // namespace quench::runtime
