#include "driver/compare/layer_analysis.h"

#include <set>

#include "driver/compare/edited_run.h"
#include "driver/compare/influence.h"
#include "driver/compare/isolation.h"
#include "driver/inspect/inspect.h"

namespace quench::driver {
namespace {

using quantization::Precision;

// Work is in multiply-adds. Each element of each tensor also costs about this many, unfused.
constexpr int64_t kWorkPerElement = 64;
// The work of one run on all the samples that a step takes, so that its time does not grow with the
// model. ResNet-50 gets four samples for its own errors, and one for each probe.
constexpr int64_t kOwnErrorWork = 24'000'000'000;
constexpr int64_t kProbeWork = 4'000'000'000;
constexpr int64_t kMaxSamples = 16;

constexpr size_t kMaxBlamed = 8;
// Curing a layer with less of the noise than this gains under 0.1 dB.
constexpr double kMinShare = 0.02;
// No layer is blamed for noise that is 60 dB down.
constexpr double kHarmlessNoise = 1e-6;
// With more than this of a layer's noise in its weights, wider inputs gain under 6 dB.
constexpr double kWeightsMatter = 0.25;

size_t samplesFor(int64_t budget, const ops::Graph& graph) {
  int64_t work = 1;
  for (const ops::Node& node : graph.nodes) {
    const OpSummary op = summarize(graph, node);
    const int64_t elements = ops::elementCount(ops::extentsOf(op.result.shape));
    work = saturatingAdd(work, saturatingAdd(op.multiplyAdds, elements * kWorkPerElement));
  }
  return std::clamp<int64_t>(budget / work, 1, kMaxSamples);
}

/// The cheapest precision that removes most of the op's error.
Precision cureFor(const ops::Graph& graph, const ops::Node& node, bool weightsMatter) {
  if (!ops::hasWeights(node.op)) {
    return Precision::f32;
  }
  const ops::ElementType input = graph.typeOf(node.inputs[0]).element;
  if (input == ops::ElementType::i8 && !weightsMatter) {
    return Precision::int16;
  }
  const std::optional<ops::Constant>& weights = graph.values[node.inputs[1]].constant;
  if (weights && weights->layout.encoding == ops::WeightEncoding::i4) {
    return ops::isFloat(input) ? Precision::int8_weights : Precision::int8;
  }
  return Precision::f32;
}

/// A sample as the probes need it.
struct Trial {
  const std::vector<ops::Tensor>* inputs = nullptr;
  std::vector<ops::Tensor> outputs;
  /// By the float model's value.
  std::map<ops::ValueId, std::vector<float>> errors;
};

/// The sum over the outputs of noise over signal, when these values have their errors.
Result<double> noiseWith(const std::set<ops::ValueId>& faulty, std::span<const Trial> trials,
                         runtime::Session& session) {
  std::vector<ErrorMeter> meters(trials.front().outputs.size());
  for (const Trial& trial : trials) {
    const auto addError = [&](ops::ValueId id, const ops::TensorView& tensor) {
      std::optional<ops::Tensor> edited;
      const auto error = faulty.contains(id) ? trial.errors.find(id) : trial.errors.end();
      if (error != trial.errors.end() && std::ssize(error->second) == tensor.size()) {
        addTo(edited.emplace(tensor).as<float>(), error->second);
      }
      return edited;
    };
    QUENCH_ASSIGN(const auto outputs, runEdited(session, *trial.inputs, addError));
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index].shape() == trial.outputs[index].shape()) {
        meters[index].add(realValues(trial.outputs[index]), realValues(outputs[index]));
      }
    }
  }
  double noise = 0;
  for (const ErrorMeter& meter : meters) {
    noise += meter.relativeNoise();
  }
  return noise;
}

/// Its influences index the pairs.
Result<std::vector<Influence>> probeLayers(std::span<const LayerPair> pairs,
                                           std::span<const TensorError> layers,
                                           std::span<const Trial> trials, runtime::Session& session,
                                           Reporter& reporter) {
  constexpr std::string_view kTask = "Finding the layers to blame";
  std::vector<size_t> suspects;
  std::vector<double> ownNoise;
  for (size_t index = 0; index < layers.size(); ++index) {
    if (layers[index].own && layers[index].own->maxError() > 0) {
      suspects.push_back(index);
      ownNoise.push_back(layers[index].own->relativeNoise());
    }
  }
  size_t probes = 0;
  const auto probe = [&](size_t begin, size_t end) {
    std::set<ops::ValueId> faulty;
    for (const size_t layer : std::span(suspects).subspan(begin, end - begin)) {
      faulty.insert(pairs[layer].twin);
    }
    reporter.progress(kTask, probes++, kMaxProbes);
    return noiseWith(faulty, trials, session);
  };
  QUENCH_ASSIGN(std::vector<Influence> influences, findInfluences(ownNoise, kMaxBlamed, probe));
  reporter.progress(kTask, kMaxProbes, kMaxProbes);
  std::erase_if(influences, [](const Influence& influence) {
    return influence.share < kMinShare || influence.noise < kHarmlessNoise;
  });
  influences.resize(std::min(influences.size(), kMaxBlamed));
  for (Influence& influence : influences) {
    influence.layer = suspects[influence.layer];
  }
  return influences;
}

}  // namespace

size_t LayerAnalysis::samplesWanted() const {
  return samplesFor(kOwnErrorWork, reference->program().graph);
}

Status LayerAnalysis::run(std::span<TensorError> layers, bool blames, Reporter& reporter) const {
  QUENCH_ASSIGN(Isolation isolation, Isolation::create(reference, *candidate, pairs, threads));
  const size_t trialCount = blames ? samplesFor(kProbeWork, reference->program().graph) : 0;
  std::vector<Trial> trials;
  std::vector<ErrorMeter> ofWeights(layers.size());
  for (size_t index = 0; index < samples.size(); ++index) {
    Trial trial{&samples[index]};
    const auto measure = [&](const IsolatedResult& result) {
      std::optional<ErrorMeter>& own = layers[result.layer].own;
      (own ? *own : own.emplace()).add(result.expected, result.actual);
      ofWeights[result.layer].add(result.withExactWeights, result.actual);
      if (index < trialCount) {
        trial.errors[pairs[result.layer].twin] = errorOf(result.expected, result.actual);
      }
    };
    QUENCH_ASSIGN(trial.outputs, isolation.run(samples[index], measure));
    if (index < trialCount) {
      trials.push_back(std::move(trial));
    }
    reporter.progress("Isolating the layers", index + 1, samples.size());
  }
  if (trials.empty()) {
    return {};
  }
  QUENCH_ASSIGN(const std::vector<Influence> influences,
                probeLayers(pairs, layers, trials, isolation.floatSession(), reporter));
  const ops::Graph& graph = candidate->program().graph;
  for (const auto& [layer, noise, share] : influences) {
    const ops::Node& worker = graph.nodes[*pairs[layer].worker];
    const double weightShare =
        std::min(ofWeights[layer].relativeNoise() / layers[layer].own->relativeNoise(), 1.0);
    layers[layer].blame = {share, -10 * std::log10(noise), weightShare, worker.name,
                           cureFor(graph, worker, weightShare > kWeightsMatter)};
  }
  return {};
}

}  // namespace quench::driver
