// Each layer's own error: what it adds when it is given the float model's inputs.
//
// That covers the rounding of its inputs and of its weights. It leaves out the rounding of its
// result, which is the input of the next layer and has that layer's precision.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "driver/compare/layer_pairs.h"
#include "runtime/session.h"

namespace quench::driver {

/// One layer on one sample. All three have one length.
struct IsolatedResult {
  /// An index into the pairs.
  size_t layer = 0;
  std::span<const float> expected;
  std::span<const float> actual;
  /// What it would give if only its inputs were rounded.
  std::span<const float> withExactWeights;
};

/// A sample takes three runs, however many layers there are: after each layer, its result is
/// replaced by the float model's.
class Isolation {
 public:
  using Visitor = std::function<void(const IsolatedResult&)>;

  /// The candidate and the pairs must outlive it.
  static Result<Isolation> create(const std::shared_ptr<const runtime::Model>& reference,
                                  const runtime::Model& candidate, std::span<const LayerPair> pairs,
                                  int threads);

  /// Visits each layer that has an own error, and gives the float model's outputs.
  Result<std::vector<ops::Tensor>> run(const std::vector<ops::Tensor>& inputs,
                                       const Visitor& visit);

  /// It runs the float model, unfused.
  runtime::Session& floatSession() { return *floatSession_; }

 private:
  /// By the float model's value.
  using Reals = std::map<ops::ValueId, std::vector<float>>;

  Isolation(const ops::Graph& candidate, std::span<const LayerPair> pairs)
      : candidate_(candidate), pairs_(pairs) {}

  void findRoundings(const ops::Graph& reference);
  Result<std::shared_ptr<const runtime::Model>> exposeAccumulators();
  Result<Reals> runOnRoundedInputs(std::vector<ops::Tensor> inputs, const Reals& expected);
  Status runArtifact(const std::vector<ops::Tensor>& inputs, const Reals& expected,
                     Reals& withExactWeights, const Visitor& visit);

  const ops::Graph& candidate_;
  std::span<const LayerPair> pairs_;
  /// By the float model's value: the form in which the artifact's layers read it.
  std::map<ops::ValueId, ops::Value> roundings_;
  /// The layers by their values in the artifact, and by those of their accumulators.
  std::map<ops::ValueId, size_t> layerOf_;
  std::map<ops::ValueId, size_t> layerOfAccumulator_;
  std::vector<ops::Tensor> constants_;
  std::unique_ptr<runtime::Session> floatSession_;
  std::unique_ptr<runtime::Session> artifactSession_;
};

}  // namespace quench::driver
