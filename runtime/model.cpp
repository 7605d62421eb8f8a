#include "runtime/model.h"

#include "artifact/reader.h"
#include "kernels/choice.h"
#include "kernels/instruction_set.h"

namespace quench::runtime {

Model::Model(artifact::Program program, MappedFile file)
    : file_(std::move(file)), program_(std::move(program)) {}

Model::~Model() = default;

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
  for (const ops::Node& node : graph.nodes) {
    model->kernels_.push_back(kernels::prepare(graph, node, *microkernels));
  }
  return model;
}

}  // namespace quench::runtime
