// The task of an op whose sizes change from run to run. Kernels know nothing of symbols, and this
// keeps it so.
#pragma once

#include <memory>

#include "kernels/kernel.h"
#include "ops/sizes.h"
#include "runtime/model.h"

namespace quench::runtime {

class SymbolicTask final : public kernels::Task {
 public:
  /// Whether some sizes may leave an input empty but not the results. No tuned kernel takes that,
  /// so the reference stands in, and the op can have no stages.
  static bool mayMeetEmptyInput(const ops::Graph& graph, const ops::Node& node);

  SymbolicTask(const Model& model, uint32_t node, kernels::Stages stages);

  /// Scratch for each part with which the task can run at any size, given the largest operands.
  int64_t reserveScratch(kernels::Operands largest, int threads);
  /// Evaluates the op's attributes and checks its rule, as is due before each `bind`.
  Status specialize(ops::Sizes& sizes) { return sizes.specialize(symbolic_, node_.op); }
  /// With its attributes as last evaluated.
  const ops::Node& node() const { return node_; }

  kernels::Demand bind(kernels::Operands operands, const kernels::Team& team) override;
  Status run(const kernels::Call& call) const override { return bound_->run(call); }

 private:
  const ops::Node& symbolic_;
  ops::Node node_;
  /// A kernel reads attributes from its node, so sessions cannot share one if those are symbolic.
  std::unique_ptr<kernels::Kernel> ownKernel_;
  std::unique_ptr<kernels::Task> task_;
  /// These two are null unless the op may meet an empty input.
  std::unique_ptr<kernels::Kernel> referenceKernel_;
  std::unique_ptr<kernels::Task> referenceTask_;
  kernels::Task* bound_ = nullptr;
};

}  // namespace quench::runtime
