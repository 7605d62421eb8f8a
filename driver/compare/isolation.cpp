#include "driver/compare/isolation.h"

#include "codegen/memory_plan.h"
#include "driver/compare/edited_run.h"
#include "driver/compare/metrics.h"
#include "driver/execution/rounding.h"

namespace quench::driver {
namespace {

using ops::ElementType;
using Edit = std::optional<ops::Tensor>;

bool isQuantized(const ops::Value& value) {
  return value.quantization && ops::isInteger(value.type.element);
}

/// The reals for a value, unless the run gave it another size or skipped it.
const std::vector<float>* find(const std::map<ops::ValueId, std::vector<float>>& reals,
                               ops::ValueId id, const ops::TensorView& like) {
  const auto found = reals.find(id);
  return found != reals.end() && std::ssize(found->second) == like.size() ? &found->second
                                                                          : nullptr;
}

}  // namespace

Result<Isolation> Isolation::create(const std::shared_ptr<const runtime::Model>& reference,
                                    const runtime::Model& candidate,
                                    std::span<const LayerPair> pairs, int threads) {
  Isolation isolation(candidate.program().graph, pairs);
  for (size_t layer = 0; layer < pairs.size(); ++layer) {
    isolation.layerOf_[pairs[layer].value] = layer;
  }
  isolation.findRoundings(reference->program().graph);
  QUENCH_ASSIGN(const auto exposed, isolation.exposeAccumulators());
  const runtime::SessionOptions options{.threads = threads, .fuse = false};
  QUENCH_ASSIGN(isolation.floatSession_, runtime::Session::create(reference, options));
  QUENCH_ASSIGN(isolation.artifactSession_, runtime::Session::create(exposed, options));
  return isolation;
}

void Isolation::findRoundings(const ops::Graph& reference) {
  // By the artifact's value: the nearest one before it that has a twin, and that twin.
  std::map<ops::ValueId, std::pair<ops::ValueId, ops::ValueId>> sources;
  for (size_t index = 0; index < reference.inputs.size(); ++index) {
    const ops::ValueId input = candidate_.inputs[index].value;
    sources[input] = {input, reference.inputs[index].value};
    if (isQuantized(candidate_.values[input])) {
      roundings_[reference.inputs[index].value] = candidate_.values[input];
    }
  }
  for (const ops::Node& node : candidate_.nodes) {
    const ops::ValueId id = node.outputs[0];
    if (const auto layer = layerOf_.find(id); layer != layerOf_.end()) {
      sources[id] = {id, pairs_[layer->second].twin};
    } else if (passesValuesOn(candidate_, node) && sources.contains(node.inputs[0])) {
      sources[id] = sources[node.inputs[0]];
    } else {
      continue;
    }
    const auto [named, twin] = sources[id];
    ops::Value rounding = candidate_.values[id];
    if (!isQuantized(rounding) || reference.typeOf(twin).element != ElementType::f32) {
      continue;
    }
    rounding.channelFactors = candidate_.values[named].channelFactors;
    ops::Value& narrowest = roundings_.try_emplace(twin, rounding).first->second;
    if (ops::byteWidth(rounding.type.element) < ops::byteWidth(narrowest.type.element)) {
      narrowest = rounding;
    }
  }
}

/// Splits each op with weights that rounds its result into one that gives floats, and a quantize.
Result<std::shared_ptr<const runtime::Model>> Isolation::exposeAccumulators() {
  artifact::Program program{candidate_};
  ops::Graph& graph = program.graph;
  const auto define = [&](ops::Value value) {
    graph.values.push_back(std::move(value));
    return static_cast<ops::ValueId>(graph.values.size() - 1);
  };
  const auto defineConstant = [&](ops::Tensor tensor) {
    const ops::TensorView view = constants_.emplace_back(std::move(tensor));
    return define({.type = view.type(), .constant = ops::Constant{view.bytes()}});
  };
  for (ops::Node& node : std::exchange(graph.nodes, {})) {
    const ops::ValueId result = node.outputs[0];
    const ops::Value& value = candidate_.values[result];
    if (!ops::hasWeights(node.op) || !isQuantized(value) || !layerOf_.contains(result)) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    ops::Rescale& rescale = **ops::rescaleSlot(node.op);
    rescale.outputType = ElementType::f32;
    rescale.outputZeroPoint = 0;
    // The two kinds of rescale differ only at ties, which are no part of a layer's own error.
    rescale.fixedPoint = false;
    const ops::ValueId steps = node.outputs[0] =
        define({.type = {ElementType::f32, value.type.shape}});
    layerOfAccumulator_[steps] = layerOf_[result];
    const ops::ValueId one = defineConstant(ops::Tensor::of({}, std::vector{1.0F}));
    const ops::ValueId zeroPoint = defineConstant(
        storedAs(std::array{0.0F}, {}, {.type = value.type, .quantization = value.quantization}));
    graph.nodes.push_back(node);
    graph.nodes.push_back({node.name, ops::Quantize{}, {steps, one, zeroPoint}, {result}});
  }
  codegen::planMemory(program);
  QUENCH_TRY(artifact::validate(program));
  return runtime::Model::createPortable(std::move(program));
}

Result<std::vector<ops::Tensor>> Isolation::run(const std::vector<ops::Tensor>& inputs,
                                                const Visitor& visit) {
  Reals expected;
  for (const LayerPair& pair : pairs_) {
    expected[pair.twin];
  }
  const auto keep = [&](ops::ValueId id, const ops::TensorView& tensor) {
    if (const auto found = expected.find(id); found != expected.end()) {
      found->second = realValues(tensor);
    }
    return Edit();
  };
  QUENCH_ASSIGN(auto outputs, runEdited(*floatSession_, inputs, keep));
  QUENCH_ASSIGN(Reals withExactWeights, runOnRoundedInputs(inputs, expected));
  QUENCH_TRY(runArtifact(inputs, expected, withExactWeights, visit));
  return outputs;
}

Result<Isolation::Reals> Isolation::runOnRoundedInputs(std::vector<ops::Tensor> inputs,
                                                       const Reals& expected) {
  const auto round = [&](ops::ValueId id, const std::vector<float>& reals,
                         const ops::Extents& shape) {
    const auto found = roundings_.find(id);
    return ops::Tensor::of(shape,
                           found == roundings_.end()
                               ? reals
                               : realValues(storedAs(reals, shape, found->second), found->second));
  };
  const ops::Graph& graph = floatSession_->model().program().graph;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (const ops::ValueId id = graph.inputs[index].value; roundings_.contains(id)) {
      inputs[index] = round(id, realValues(inputs[index]), inputs[index].shape());
    }
  }
  Reals results;
  for (const LayerPair& pair : pairs_) {
    if (pair.worker) {
      results[pair.twin];
    }
  }
  const auto edit = [&](ops::ValueId id, const ops::TensorView& tensor) -> Edit {
    const std::vector<float>* reals = find(expected, id, tensor);
    if (reals && results.contains(id)) {
      results[id] = realValues(tensor);
    } else if (!reals || !roundings_.contains(id)) {
      return std::nullopt;
    }
    return round(id, *reals, tensor.shape);
  };
  QUENCH_TRY(runEdited(*floatSession_, std::move(inputs), edit));
  return results;
}

Status Isolation::runArtifact(const std::vector<ops::Tensor>& inputs, const Reals& expected,
                              Reals& withExactWeights, const Visitor& visit) {
  std::optional<std::vector<float>> accumulator;
  const auto edit = [&](ops::ValueId id, const ops::TensorView& tensor) -> Edit {
    if (const auto found = layerOfAccumulator_.find(id); found != layerOfAccumulator_.end()) {
      ops::Value steps = candidate_.values[pairs_[found->second].value];
      steps.quantization->zeroPoint = 0;
      accumulator = realValues(tensor, steps);
      return std::nullopt;
    }
    std::optional<std::vector<float>> actual = std::exchange(accumulator, std::nullopt);
    const auto layer = layerOf_.find(id);
    if (layer == layerOf_.end() || !pairs_[layer->second].worker) {
      return std::nullopt;
    }
    const LayerPair& pair = pairs_[layer->second];
    const std::vector<float>* reals = find(expected, pair.twin, tensor);
    if (!reals) {
      return std::nullopt;
    }
    const ops::Value& value = candidate_.values[id];
    if (pair.hasOwnError() && find(withExactWeights, pair.twin, tensor)) {
      std::vector<float> exact = std::move(withExactWeights[pair.twin]);
      // Without weights, the float op on rounded inputs is the integer op before it rounds.
      if (!actual) {
        const bool hasWeights = ops::hasWeights(candidate_.nodes[*pair.worker].op);
        actual = isQuantized(value) && !hasWeights ? exact : realValues(tensor, value);
      }
      // Saturation may stand in for a ReLU. Any other clipping is the next layer's error.
      std::vector<float> clipped = *reals;
      for (std::vector<float>* numbers : {&clipped, &*actual, &exact}) {
        clipToRange(*numbers, value);
      }
      visit({layer->second, clipped, *actual, exact});
    }
    return storedAs(*reals, tensor.shape, value);
  };
  QUENCH_TRY(runEdited(*artifactSession_, asInputsOf(candidate_, inputs), edit));
  return {};
}

}  // namespace quench::driver
