// The reference executor. It gives each tensor a buffer of its own and ignores memory plans and
// fused groups, so a fault in those shows up as a difference from the runtime.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ops/branches.h"
#include "ops/graph.h"
#include "ops/tensor.h"

namespace quench::simulator {

/// Sees each input and the results of each op that runs. The view lasts only for the call.
using Observer = std::function<void(ops::ValueId, const ops::TensorView&)>;

/// Computes one op on operands with plain layouts. Unless `fixedOrder` is set, float products go
/// through Eigen. It refuses an op with symbolic attributes.
Result<std::vector<ops::Tensor>> evaluate(const ops::Op& op,
                                          std::span<const ops::TensorView> operands,
                                          bool fixedOrder = true);

class Simulator {
 public:
  /// The graph must be valid, and must outlive the simulator.
  explicit Simulator(const ops::Graph& graph);

  /// Takes and gives tensors in the order of the graph's inputs and outputs.
  Result<std::vector<ops::Tensor>> run(std::span<const ops::Tensor> inputs,
                                       const Observer& observer = {}) const;

 private:
  class Run;

  const ops::Graph* graph_;
  ops::Branches branches_;
  /// By value: a plain copy of each packed constant.
  std::vector<ops::Tensor> unpacked_;
  /// By value: the index of the last op that reads it.
  std::vector<size_t> lastUse_;
};

}  // namespace quench::simulator
