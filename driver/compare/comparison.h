// Runs a float model and an artifact side by side, and says how far apart they are and where.
#pragma once

#include "data/data_set.h"
#include "driver/compare/channel_meter.h"
#include "driver/compare/histogram_pair.h"
#include "driver/compare/metrics.h"
#include "driver/execution/engine.h"
#include "driver/text/reporter.h"
#include "quantization/precision.h"

namespace quench::driver {

/// What a layer's own error does to the outputs, and how to be rid of it.
struct Blame {
  /// Of the outputs' error power.
  double share = 0;
  /// With this error alone.
  double outputSqnrDb = 0;
  /// How much of the layer's error comes from its weights, as against its inputs.
  double weightShare = 0;
  /// The ONNX node whose precision is to rise, and to what.
  std::string node;
  quantization::Precision cure = quantization::Precision::f32;
};

struct TensorError {
  /// An output's name, or for a layer its ONNX node's.
  std::string name;
  /// These two are for layers: the ONNX tensor, and the op's kind.
  std::string tensor;
  std::string kind;
  ErrorMeter meter;
  ChannelMeter channels;
  /// Empty unless it was asked for.
  HistogramPair histogram;

  // The rest is for layers too.
  /// The op's index in the artifact.
  size_t node = 0;
  /// See driver/compare/isolation.h. A layer that only moves or rounds values has none.
  std::optional<ErrorMeter> own;
  /// Only the few layers that do the most harm have it.
  std::optional<Blame> blame;
};

inline constexpr size_t kDefaultTopK = 5;

/// Numbers of samples whose label is the best class, and among the best `Comparison::k`.
struct Hits {
  size_t top1 = 0;
  size_t topK = 0;
};

struct Comparison {
  size_t samples = 0;
  std::vector<TensorError> outputs;
  /// In the order in which they run. Each `meter` includes the errors of the layers before it.
  std::vector<TensorError> layers;
  /// How many of the samples the own errors are from.
  size_t isolatedSamples = 0;
  /// Whether the layers to blame were looked for.
  bool soughtBlame = false;
  /// For a classifier: the samples on which both pick the same class.
  std::optional<size_t> agreements;
  /// With labels.
  std::optional<Hits> floatHits;
  std::optional<Hits> artifactHits;
  size_t k = 0;
};

struct ComparisonOptions {
  EngineOptions engine;
  bool layers = true;
  size_t sampleLimit = SIZE_MAX;
  /// One for each sample, or none.
  std::vector<int64_t> labels;
  /// With `layers`, look for those to blame even if no output is poor. It takes dozens of runs.
  bool alwaysBlame = false;
  bool histograms = false;
  /// Without `layers`: the frames before this one only bring the state up to date.
  size_t firstScored = 0;
  size_t k = kDefaultTopK;
};

/// The number of classes, if the first output is one vector of scores, or a batch of them in a
/// range of sizes.
std::optional<int64_t> classCountOf(const ops::Graph& graph);

/// What is compared with the float model.
struct ComparedModel {
  std::function<Result<std::unique_ptr<Engine>>(const EngineOptions&)> createEngine;
  /// Has the engine's values, and all the weights. Without it, layers get no own errors.
  std::shared_ptr<const runtime::Model> whole;
};

/// The two models have the same ports, but that the candidate may expose some as integers.
Result<Comparison> compareModels(const std::shared_ptr<const runtime::Model>& reference,
                                 const ComparedModel& candidate, const data::DataSet& samples,
                                 const ComparisonOptions& options, Reporter& reporter);
Result<Comparison> compareModels(const std::shared_ptr<const runtime::Model>& reference,
                                 const std::shared_ptr<const runtime::Model>& candidate,
                                 const data::DataSet& samples, const ComparisonOptions& options,
                                 Reporter& reporter);

}  // namespace quench::driver
