#include "driver/compare/comparison.h"

#include <map>

#include "artifact/region_rules.h"
#include "driver/compare/blame.h"
#include "driver/compare/device_layers.h"
#include "driver/compare/layer_analysis.h"
#include "driver/execution/input_ranges.h"
#include "driver/execution/rounding.h"
#include "driver/execution/samples.h"
#include "driver/execution/stream.h"

namespace quench::driver {
namespace {

/// By value: whether lookups read it, and nothing else does.
std::vector<bool> findTableInputs(const ops::Graph& graph) {
  std::vector<bool> found(graph.values.size());
  for (const bool tables : {true, false}) {
    for (const ops::Node& node : graph.nodes) {
      for (const ops::ValueId input : node.inputs) {
        if (std::holds_alternative<ops::Lookup>(node.op) == tables) {
          found[input] = tables;
        }
      }
    }
  }
  return found;
}

/// A model that came quantized keeps its own precisions.
bool takesRules(const ops::Graph& reference) {
  return std::ranges::none_of(reference.nodes, [](const ops::Node& node) {
    return std::holds_alternative<ops::Quantize>(node.op);
  });
}

void measure(TensorError& error, std::span<const float> expected, std::span<const float> actual,
             const ops::Extents& shape) {
  error.meter.add(expected, actual);
  error.channels.add(expected, actual, shape);
}

/// The errors that the layers have accumulated.
class LayerMeters {
 public:
  LayerMeters(const ops::Graph& candidate, std::span<const LayerPair> pairs, bool histograms)
      : candidate_(candidate),
        pairs_(pairs),
        histograms_(histograms),
        feedsOnlyTables_(findTableInputs(candidate)) {
    for (const LayerPair& pair : pairs) {
      const ops::Node& node = candidate.nodes[pair.node];
      const ops::Value& value = candidate.values[pair.value];
      expected_[pair.twin] = {};
      layerOf_[pair.value] = layers_.size();
      layers_.push_back({.name = node.name,
                         .tensor = value.name,
                         .kind = ops::kindOf(node.op),
                         .channels = ChannelMeter::ofLayer(value.type.shape),
                         .node = pair.node});
    }
  }

  void seeReference(ops::ValueId id, const ops::TensorView& tensor) {
    if (const auto found = expected_.find(id); found != expected_.end()) {
      found->second = realValues(tensor);
    }
  }

  void seeCandidate(ops::ValueId id, const ops::TensorView& tensor) {
    const auto found = layerOf_.find(id);
    if (found == layerOf_.end()) {
      return;
    }
    std::vector<float>& expected = expected_[pairs_[found->second].twin];
    if (std::ssize(expected) != tensor.size()) {
      return;
    }
    TensorError& layer = layers_[found->second];
    const std::vector<float> actual = realValues(tensor, candidate_.values[id]);
    if (histograms_) {
      layer.histogram.add(expected, actual);
    }
    // A table's input is clipped on purpose where the activation is flat. If that does harm, it
    // shows in the table's own result.
    if (feedsOnlyTables_[id]) {
      clipToRange(expected, candidate_.values[id]);
    }
    measure(layer, expected, actual, tensor.shape);
  }

  /// The next sample may take another branch, and leave some of these as they are.
  void endSample() {
    for (auto& [id, values] : expected_) {
      values.clear();
    }
  }

  std::vector<TensorError> take() { return std::move(layers_); }

 private:
  const ops::Graph& candidate_;
  std::span<const LayerPair> pairs_;
  bool histograms_;
  std::vector<bool> feedsOnlyTables_;
  std::map<ops::ValueId, size_t> layerOf_;
  /// The float model's values for the current sample.
  std::map<ops::ValueId, std::vector<float>> expected_;
  std::vector<TensorError> layers_;
};

void countHits(std::optional<Hits>& hits, std::span<const float> scores, int64_t label, size_t k) {
  const size_t rank = rankOf(scores, label);
  const Hits before = hits.value_or(Hits{});
  hits = {before.top1 + (rank == 0 ? 1 : 0), before.topK + (rank < k ? 1 : 0)};
}

void scoreClasses(Comparison& comparison, std::span<const float> expected,
                  std::span<const float> actual, std::optional<int64_t> label) {
  const size_t best = std::ranges::max_element(expected) - expected.begin();
  comparison.agreements = comparison.agreements.value_or(0) + (rankOf(actual, best) == 0 ? 1 : 0);
  if (label) {
    countHits(comparison.floatHits, expected, *label, comparison.k);
    countHits(comparison.artifactHits, actual, *label, comparison.k);
  }
}

/// Fills in the outputs' errors and the scores of a classifier.
class OutputMeters {
 public:
  OutputMeters(const ops::Graph& graph, const ComparisonOptions& options, Comparison& comparison)
      : graph_(graph), options_(options), comparison_(comparison), classes_(classCountOf(graph)) {
    for (const ops::Port& output : graph.outputs) {
      comparison.outputs.push_back(
          {.name = output.name, .channels = ChannelMeter::ofOutput(graph, output.value)});
    }
  }

  Status add(size_t sample, std::span<const ops::Tensor> expected,
             std::vector<ops::Tensor> actual) {
    for (size_t output = 0; output < actual.size(); ++output) {
      if (actual[output].element() != expected[output].element()) {
        const ops::Value& exposed = graph_.values[graph_.outputs[output].value];
        actual[output] =
            ops::Tensor::of(actual[output].shape(), realValues(actual[output], exposed));
      }
      QUENCH_TRY(addOutput(output, expected[output], actual[output]));
    }
    if (classes_ && (expected[0].size() != classes_ || actual[0].size() != classes_)) {
      classes_.reset();
      comparison_.agreements.reset();
    }
    const std::vector<int64_t>& labels = options_.labels;
    QUENCH_REQUIRE(classes_ || labels.empty(),
                   "holds a batch, but labels need samples with a batch of 1");
    if (classes_) {
      scoreClasses(comparison_, realValues(expected[0]), realValues(actual[0]),
                   labels.empty() ? std::nullopt : std::optional(labels[sample]));
    }
    return {};
  }

  void finish(Reporter& reporter) const {
    for (const auto& [name, count] : resized_) {
      reporter.warning(text("output '", name, "' has another size than in the model for ", count,
                            " of ", comparison_.samples, " samples, which its SQNR leaves out"));
    }
  }

 private:
  Status addOutput(size_t index, const ops::Tensor& expected, const ops::Tensor& actual) {
    TensorError& output = comparison_.outputs[index];
    if (expected.shape() != actual.shape()) {
      // Rounding may move a score across a threshold, and with it the number of detections.
      QUENCH_REQUIRE(!ops::isStatic(graph_.typeOf(graph_.outputs[index].value).shape), "output '",
                     output.name, "' has the shape ", expected.shape(), " in the model, but ",
                     actual.shape(), " in the artifact");
      ++resized_[output.name];
      return {};
    }
    const std::vector<float> expectedValues = realValues(expected);
    const std::vector<float> actualValues = realValues(actual);
    measure(output, expectedValues, actualValues, actual.shape());
    if (options_.histograms) {
      output.histogram.add(expectedValues, actualValues);
    }
    return {};
  }

  const ops::Graph& graph_;
  const ComparisonOptions& options_;
  Comparison& comparison_;
  /// Until a sample turns out to be a batch.
  std::optional<int64_t> classes_;
  std::map<std::string, size_t> resized_;
};

}  // namespace

std::optional<int64_t> classCountOf(const ops::Graph& graph) {
  if (graph.outputs.empty()) {
    return std::nullopt;
  }
  ops::Shape shape = graph.typeOf(graph.outputs[0].value).shape;
  if (shape.size() > 1 && !shape[0].isConstant()) {
    shape[0] = 1;
  }
  const ops::Dim count = ops::elementCount(shape);
  const bool isVector =
      count.isConstant() && count.value() > 1 && std::ranges::count(shape, count) == 1;
  return isVector ? std::optional(count.value()) : std::nullopt;
}

Result<Comparison> compareModels(const std::shared_ptr<const runtime::Model>& reference,
                                 const std::shared_ptr<const runtime::Model>& candidate,
                                 const data::DataSet& samples, const ComparisonOptions& options,
                                 Reporter& reporter) {
  const ComparedModel compared{std::bind_front(&Engine::create, candidate), candidate};
  return compareModels(reference, compared, samples, options, reporter);
}

Result<Comparison> compareModels(const std::shared_ptr<const runtime::Model>& reference,
                                 const ComparedModel& candidate, const data::DataSet& samples,
                                 const ComparisonOptions& options, Reporter& reporter) {
  EngineOptions engine = options.engine;
  engine.fuse = !options.layers;
  QUENCH_ASSIGN(const auto floatEngine, Engine::create(reference, engine));
  QUENCH_ASSIGN(const auto artifactEngine, candidate.createEngine(engine));
  const ops::Graph& graph = artifactEngine->graph();
  LayerAnalysis analysis{reference, candidate.whole, pairLayers(floatEngine->graph(), graph),
                         engine.threads};
  std::unique_ptr<DeviceLayers> onDevices;
  if (options.layers) {
    QUENCH_ASSIGN(onDevices, DeviceLayers::create(*artifactEngine, candidate.whole.get(),
                                                  analysis.pairs, samples, engine, reporter));
  }
  const size_t count = std::min(samples.size(), options.sampleLimit);
  const bool isolates = options.layers && candidate.whole && !artifact::isStripped(graph);
  const size_t toIsolate = isolates ? std::min(analysis.samplesWanted(), count) : 0;

  Comparison comparison{.k = options.k};
  OutputMeters outputs(graph, options, comparison);
  LayerMeters layers(graph, analysis.pairs, options.histograms);
  const auto observing = [&](auto see) {
    return options.layers ? TensorObserver(std::bind_front(see, &layers)) : TensorObserver();
  };
  Stream floatStream(*floatEngine, samples);
  Stream artifactStream(*artifactEngine, samples);
  InputRanges ranges(graph);
  const auto compareOne = [&](size_t index, const data::Sample& sample) -> Status {
    QUENCH_ASSIGN(const auto expected,
                  floatStream.run(sample, observing(&LayerMeters::seeReference)));
    QUENCH_ASSIGN(auto actual, artifactStream.run(sample, observing(&LayerMeters::seeCandidate)));
    QUENCH_TRY(onDevices ? onDevices->run(sample, observing(&LayerMeters::seeCandidate))
                         : Status());
    if (index < options.firstScored) {
      return {};
    }
    layers.endSample();
    const std::span<const ops::Tensor> inputs = floatStream.inputs();
    ranges.add(inputs);
    // This spreads them evenly, and passes over a stream's first frame, which has no state yet.
    if (analysis.samples.size() < ++comparison.samples * toIsolate / count) {
      analysis.samples.emplace_back(inputs.begin(), inputs.end());
    }
    return within(outputs.add(index, expected, std::move(actual)), sample.source);
  };
  QUENCH_TRY(forEachSample(samples, "Comparing", reporter, compareOne, options.sampleLimit));
  outputs.finish(reporter);
  // Part of the data says nothing about the range of the whole.
  if (comparison.samples == samples.size()) {
    ranges.warnIfUnlike(artifactEngine->program().calibratedRanges, reporter);
  }
  if (options.layers) {
    comparison.layers = layers.take();
    comparison.isolatedSamples = toIsolate;
    comparison.soughtBlame = isolates && (options.alwaysBlame || findPoorOutput(comparison)) &&
                             takesRules(floatEngine->graph());
    QUENCH_TRY(isolates ? analysis.run(comparison.layers, comparison.soughtBlame, reporter)
                        : Status());
  }
  return comparison;
}

}  // namespace quench::driver
