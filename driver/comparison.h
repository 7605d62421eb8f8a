// Runs a float model and an artifact side by side, and says how far apart they are and where.
#pragma once

#include "data/data_set.h"
#include "driver/engine.h"
#include "driver/metrics.h"
#include "driver/reporter.h"

namespace quench::driver {

struct TensorError {
  /// An output's name, or for a layer its ONNX node's.
  std::string name;
  /// These two are for layers: the ONNX tensor, and the op's kind.
  std::string tensor;
  std::string kind;
  ErrorMeter meter;
};

/// Numbers of samples whose label is the best class, and among the best five.
struct Hits {
  size_t top1 = 0;
  size_t top5 = 0;
};

struct Comparison {
  size_t samples = 0;
  std::vector<TensorError> outputs;
  /// In the order in which they run. Each error includes those of the layers before it.
  std::vector<TensorError> layers;
  /// For a classifier: the samples on which both pick the same class.
  std::optional<size_t> agreements;
  /// With labels.
  std::optional<Hits> floatHits;
  std::optional<Hits> artifactHits;
};

struct ComparisonOptions {
  EngineOptions engine;
  bool layers = true;
  size_t sampleLimit = SIZE_MAX;
  /// One for each sample, or none.
  std::vector<int64_t> labels;
};

/// The number of classes, if the first output is one vector of scores, or a batch of them in a
/// range of sizes.
std::optional<int64_t> classCountOf(const ops::Graph& graph);

/// The two models have the same ports.
Result<Comparison> compareModels(const std::shared_ptr<const runtime::Model>& reference,
                                 const std::shared_ptr<const runtime::Model>& candidate,
                                 const data::DataSet& samples, const ComparisonOptions& options,
                                 Reporter& reporter);

}  // namespace quench::driver
