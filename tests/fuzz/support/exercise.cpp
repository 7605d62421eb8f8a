#include "tests/fuzz/support/exercise.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <random>

#include "artifact/container.h"
#include "artifact/reader.h"
#include "kernels/instruction_set.h"
#include "ops/multiply_adds.h"

namespace quench::testing {
namespace {

// Far above what the seeds need, and low enough for a run to take well under a second.
constexpr int64_t kMostElements = int64_t{1} << 16;
constexpr int64_t kMostSteps = int64_t{1} << 22;
constexpr int64_t kMostWorkspaceBytes = int64_t{1} << 24;

/// One byte each, in the place of the checksum.
struct Choices {
  uint8_t instructionSet = 0;
  uint8_t threads = 0;
  uint8_t fusion = 0;
  uint8_t sizes = 0;
  uint8_t values = 0;
};
static_assert(sizeof(Choices) <= sizeof(artifact::Header::checksum));

ops::Tensor makeInput(const ops::TensorType& type, uint8_t sizes, std::minstd_rand& random) {
  ops::Extents extents;
  for (const ops::Dim& dim : type.shape) {
    const auto [low, high] = dim.bounds();
    extents.push_back(high - sizes % (high - std::max<int64_t>(low, 0) + 1));
  }
  ops::Tensor tensor(type.element, extents);
  if (type.element == ops::ElementType::f32) {
    std::ranges::generate(tensor.as<float>(), [&] { return std::normal_distribution()(random); });
  } else {
    const int values = type.element == ops::elementTypeOf<ops::Boolean>() ? 2 : 256;
    std::ranges::generate(tensor.mutableView().bytes(),
                          [&] { return static_cast<std::byte>(random() % values); });
  }
  return tensor;
}

Status run(const std::shared_ptr<const runtime::Model>& model,
           const runtime::SessionOptions& options, const Choices& choices) {
  QUENCH_ASSIGN(const auto session, runtime::Session::create(model, options));
  const ops::Graph& graph = model->program().graph;
  std::minstd_rand random(choices.values + 1);
  std::vector<ops::Tensor> tensors;
  tensors.reserve(graph.inputs.size() + graph.outputs.size());
  std::vector<ops::TensorView> inputs;
  for (const ops::Port& port : graph.inputs) {
    tensors.push_back(makeInput(graph.typeOf(port.value), choices.sizes, random));
    inputs.push_back(tensors.back().view());
  }
  std::vector<ops::MutableTensorView> outputs;
  for (const ops::Port& port : graph.outputs) {
    const ops::TensorType& type = graph.typeOf(port.value);
    tensors.emplace_back(type.element, ops::extentsOf(type.shape));
    outputs.push_back(tensors.back().mutableView());
  }
  return session->run(inputs, outputs);
}

}  // namespace

std::vector<std::byte> sealed(std::span<const std::byte> file) {
  std::vector<std::byte> copy(file.begin(), file.end());
  if (file.size() >= offsetof(artifact::Header, formatVersion)) {
    artifact::sealContainer(copy);
  }
  return copy;
}

bool isSmall(const ops::Graph& graph) {
  const auto elementsOf = [&](ops::ValueId value) {
    int64_t count = 1;
    for (const int64_t extent : ops::extentsOf(graph.typeOf(value).shape)) {
      count *= std::max<int64_t>(extent, 1);
    }
    return count;
  };
  for (ops::ValueId value = 0; value < graph.values.size(); ++value) {
    if (elementsOf(value) > kMostElements) {
      return false;
    }
  }
  return std::ranges::all_of(graph.nodes, [&](const ops::Node& node) {
    const auto* pool = std::get_if<ops::Pool>(&node.op);
    if (!pool) {
      return ops::countMultiplyAdds(graph, node) <= kMostSteps;
    }
    double steps = elementsOf(node.outputs[0]);
    for (const int64_t extent : pool->size) {
      steps *= extent;
    }
    return steps <= kMostSteps;
  });
}

bool isSmall(const runtime::Model& model, const runtime::SessionOptions& options) {
  return runtime::Session::workspaceBytes(model, options) <= kMostWorkspaceBytes;
}

Fate exercise(std::span<const std::byte> file) {
  const std::vector<std::byte> bytes = sealed(file);
  Choices choices;
  if (file.size() >= offsetof(artifact::Header, formatVersion)) {
    std::memcpy(&choices, &file[offsetof(artifact::Header, checksum)], sizeof(choices));
  }
  Result<artifact::Program> program = artifact::read(bytes);
  if (!program.ok()) {
    return Fate::refused;
  }
  if (!isSmall(program->graph)) {
    return Fate::too_large;
  }
  const auto sets = kernels::availableInstructionSets();
  setenv("QUENCH_ISA", sets[choices.instructionSet % sets.size()].name, 1);
  const auto model = runtime::Model::createPortable(std::move(*program));
  if (!model.ok()) {
    return Fate::refused;
  }
  const runtime::SessionOptions options{.threads = 1 + choices.threads % 2,
                                        .fuse = choices.fusion % 4 != 0,
                                        .waiting = runtime::Waiting::sleep};
  if (!isSmall(**model, options)) {
    return Fate::too_large;
  }
  return run(*model, options, choices).ok() ? Fate::ran : Fate::run_refused;
}

}  // namespace quench::testing
