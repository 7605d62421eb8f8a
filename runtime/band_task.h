// Runs the layers of a band a few rows at a time. The tensors between them exist only as windows in
// scratch. Each thread takes a share of the last layer's rows, and computes all that those need, so
// threads never wait for one another, and the rows where shares meet are computed twice.
#pragma once

#include <memory>
#include <vector>

#include "artifact/row_plan.h"
#include "kernels/kernel.h"

namespace quench::runtime {

class BandTask final : public kernels::Task {
 public:
  /// There is a task for each layer of the plan, and all can `produce`.
  BandTask(const ops::Graph& graph, artifact::RowPlan plan,
           std::vector<std::unique_ptr<kernels::Task>> tasks);

  /// A band is static, so unlike other tasks this may allocate.
  kernels::Demand bind(kernels::Operands operands, const kernels::Team& team) override;
  Status run(const kernels::Call& call) const override;

 private:
  /// The latest rows of one tensor.
  struct Window {
    int64_t rowBytes = 0;
    /// The operands that are this tensor.
    std::vector<size_t> operands;
    /// In scratch.
    int64_t offset = 0;
  };

  struct Layer {
    std::unique_ptr<kernels::Task> task;
    size_t firstOperand = 0;
    size_t operandCount = 0;
    std::vector<Window> windows;
    /// The rows that each window has room for.
    int64_t capacity = 0;
  };

  /// Calls `visit(image, first row, end)` for a part's share of the last layer.
  template <class Visitor>
  void forEachImage(int part, const Visitor& visit) const;
  void measureWindows();
  /// Makes row `top` of `image` the first of a layer's windows, which held rows from `oldTop` on.
  void slide(const artifact::RowPlan::Turn& turn, int64_t image, int64_t oldTop, std::byte* scratch,
             std::byte** addresses) const;

  artifact::RowPlan plan_;
  std::vector<Layer> layers_;
  size_t operandCount_ = 0;
  int64_t images_ = 0;
  int parts_ = 1;
  /// Where the scratch that the layers' own tasks share starts.
  int64_t sharedScratch_ = 0;
};

}  // namespace quench::runtime
