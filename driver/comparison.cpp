#include "driver/comparison.h"

#include <map>

#include "driver/input_ranges.h"
#include "driver/samples.h"
#include "driver/stream.h"

namespace quench::driver {
namespace {

constexpr size_t kTopClasses = 5;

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

/// Pairs each result of the artifact with the float model's result for the same ONNX tensor.
class LayerMeters {
 public:
  LayerMeters(const ops::Graph& reference, const ops::Graph& candidate) : candidate_(candidate) {
    const std::vector<bool> feedsOnlyTables = findTableInputs(candidate);
    std::map<std::string_view, ops::ValueId> byName;
    for (const ops::Node& node : reference.nodes) {
      byName[reference.values[node.outputs[0]].name] = node.outputs[0];
    }
    for (const ops::Node& node : candidate.nodes) {
      const ops::Value& value = candidate.values[node.outputs[0]];
      const auto twin = byName.find(value.name);
      if (!value.name.empty() && twin != byName.end() &&
          reference.typeOf(twin->second).shape == value.type.shape) {
        expected_[twin->second] = {};
        pairs_[node.outputs[0]] = {twin->second, layers_.size(), feedsOnlyTables[node.outputs[0]]};
        layers_.push_back({node.name, value.name, ops::kindOf(node.op)});
      }
    }
  }

  void seeReference(ops::ValueId id, const ops::TensorView& tensor) {
    if (const auto found = expected_.find(id); found != expected_.end()) {
      found->second = realValues(tensor);
    }
  }

  void seeCandidate(ops::ValueId id, const ops::TensorView& tensor) {
    const auto found = pairs_.find(id);
    if (found == pairs_.end() || std::ssize(expected_[found->second.twin]) != tensor.size()) {
      return;
    }
    const ops::Value& value = candidate_.values[id];
    std::vector<float>& expected = expected_[found->second.twin];
    // A table's input is clipped on purpose where the activation is flat. If that does harm, it
    // shows in the table's own result.
    if (found->second.feedsOnlyTables && value.quantization && value.channelFactors.empty()) {
      const std::vector<float> limits =
          realValues(ops::Tensor::of<int8_t>({2}, {INT8_MIN, INT8_MAX}), value);
      for (float& number : expected) {
        number = std::max(limits[0], std::min(number, limits[1]));
      }
    }
    layers_[found->second.layer].meter.add(expected, realValues(tensor, value));
  }

  std::vector<TensorError> take() { return std::move(layers_); }

 private:
  struct Pair {
    ops::ValueId twin;
    size_t layer;
    bool feedsOnlyTables;
  };

  const ops::Graph& candidate_;
  std::map<ops::ValueId, Pair> pairs_;
  /// The float model's values for the current sample.
  std::map<ops::ValueId, std::vector<float>> expected_;
  std::vector<TensorError> layers_;
};

void countHits(std::optional<Hits>& hits, std::span<const float> scores, int64_t label) {
  const size_t rank = rankOf(scores, label);
  const Hits before = hits.value_or(Hits{});
  hits = {before.top1 + (rank == 0 ? 1 : 0), before.top5 + (rank < kTopClasses ? 1 : 0)};
}

void scoreClasses(Comparison& comparison, std::span<const float> expected,
                  std::span<const float> actual, std::optional<int64_t> label) {
  const size_t best = std::ranges::max_element(expected) - expected.begin();
  comparison.agreements = comparison.agreements.value_or(0) + (rankOf(actual, best) == 0 ? 1 : 0);
  if (label) {
    countHits(comparison.floatHits, expected, *label);
    countHits(comparison.artifactHits, actual, *label);
  }
}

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
  EngineOptions engine = options.engine;
  engine.fuse = !options.layers;
  QUENCH_ASSIGN(const auto floatEngine, Engine::create(reference, engine));
  QUENCH_ASSIGN(const auto artifactEngine, Engine::create(candidate, engine));
  const ops::Graph& graph = artifactEngine->graph();
  Comparison comparison;
  for (const ops::Port& output : graph.outputs) {
    comparison.outputs.push_back({output.name});
  }
  LayerMeters layers(floatEngine->graph(), graph);
  const auto observing = [&](auto see) {
    return options.layers ? TensorObserver(std::bind_front(see, &layers)) : TensorObserver();
  };
  Stream floatStream(*floatEngine, samples);
  Stream artifactStream(*artifactEngine, samples);
  InputRanges ranges(graph);
  std::map<std::string, size_t> resized;
  const std::optional<int64_t> classes = classCountOf(graph);
  bool classifies = classes.has_value();

  const auto compareOne = [&](size_t index, const data::Sample& sample) -> Status {
    QUENCH_ASSIGN(const auto expected,
                  floatStream.run(sample, observing(&LayerMeters::seeReference)));
    QUENCH_ASSIGN(const auto actual,
                  artifactStream.run(sample, observing(&LayerMeters::seeCandidate)));
    ranges.add(floatStream.inputs());
    for (size_t output = 0; output < actual.size(); ++output) {
      // Rounding may move a score across a threshold, and with it the number of detections.
      const bool maySizeDiffer = !ops::isStatic(graph.typeOf(graph.outputs[output].value).shape);
      if (maySizeDiffer && expected[output].shape() != actual[output].shape()) {
        ++resized[graph.outputs[output].name];
        continue;
      }
      QUENCH_REQUIRE(expected[output].shape() == actual[output].shape(), sample.source,
                     ": output '", graph.outputs[output].name, "' has the shape ",
                     expected[output].shape(), " in the model, but ", actual[output].shape(),
                     " in the artifact");
      comparison.outputs[output].meter.add(realValues(expected[output]),
                                           realValues(actual[output]));
    }
    classifies = classifies && expected[0].size() == classes && actual[0].size() == classes;
    QUENCH_REQUIRE(classifies || options.labels.empty(), sample.source,
                   ": holds a batch, but labels need samples with a batch of 1");
    if (classifies) {
      scoreClasses(comparison, realValues(expected[0]), realValues(actual[0]),
                   options.labels.empty() ? std::nullopt : std::optional(options.labels[index]));
    }
    ++comparison.samples;
    return {};
  };
  QUENCH_TRY(forEachSample(samples, "Comparing", reporter, compareOne, options.sampleLimit));
  for (const auto& [name, count] : resized) {
    reporter.warning(text("output '", name, "' has another size than in the model for ", count,
                          " of ", comparison.samples, " samples, which its SQNR leaves out"));
  }
  if (!classifies) {
    comparison.agreements.reset();
  }
  if (options.layers) {
    comparison.layers = layers.take();
  }
  // Part of the data says nothing about the range of the whole.
  if (comparison.samples == samples.size()) {
    ranges.warnIfUnlike(artifactEngine->program().calibratedRanges, reporter);
  }
  return comparison;
}

}  // namespace quench::driver
