// Measures variants of a float model against the original, on a few samples that it keeps.
#pragma once

#include "data/data_set.h"
#include "driver/text/reporter.h"
#include "quantization/sensitivity.h"

namespace quench::driver {

class SampleProbe : public quantization::Probe {
 public:
  /// Only the first `outputLimit` outputs count.
  SampleProbe(data::DataSet samples, size_t outputLimit, Reporter& reporter)
      : samples_(std::move(samples)), outputLimit_(outputLimit), reporter_(reporter) {}

  Status start(mlir::func::FuncOp function, size_t trials) override;
  Result<std::vector<double>> measure(mlir::func::FuncOp function) override;

 private:
  struct Case {
    /// With any state as the original had it.
    std::vector<ops::Tensor> inputs;
    std::vector<ops::Tensor> outputs;
  };

  data::DataSet samples_;
  size_t outputLimit_;
  Reporter& reporter_;
  std::vector<Case> cases_;
  size_t trials_ = 0;
  size_t done_ = 0;
};

}  // namespace quench::driver
