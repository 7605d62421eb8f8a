// Streaming models, whose samples are frames: each takes the state that the one before it gave.
#pragma once

#include "data/data_set.h"
#include "driver/execution/engine.h"
#include "driver/text/reporter.h"

namespace quench::driver {

/// Runs the samples of a data set in order, and feeds back the state that the set was opened with.
/// Without any it only runs them, so every loop over samples can use it.
class Stream {
 public:
  /// The engine must outlive this.
  Stream(Engine& engine, const data::DataSet& samples) : engine_(engine), specs_(samples.specs()) {}

  /// Errors name the sample.
  Result<std::vector<ops::Tensor>> run(const data::Sample& sample,
                                       const TensorObserver& observer = {});
  /// What the last run was given, state included.
  std::span<const ops::Tensor> inputs() const { return inputs_; }

 private:
  Status feed(const data::Sample& sample);

  Engine& engine_;
  std::vector<data::InputSpec> specs_;
  std::vector<ops::Tensor> inputs_;
  /// Of the last run, if there is state.
  std::vector<ops::Tensor> outputs_;
};

/// Notes any outputs that look like state for inputs.
void suggestStates(const ops::Graph& graph, Reporter& reporter);

}  // namespace quench::driver
