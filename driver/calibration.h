// The passes that need data, nn-equalize and nn-calibrate, and what runs the samples for them.
#pragma once

#include <memory>

#include "mlir/Pass/Pass.h"

#include "artifact/program.h"
#include "data/data_set.h"
#include "driver/reporter.h"
#include "quantization/calibrate.h"

namespace quench::driver {

/// Runs a data set on the runtime.
class DataSetRunner : public quantization::SampleRunner {
 public:
  DataSetRunner(data::DataSet samples, Reporter& reporter)
      : samples_(std::move(samples)), reporter_(reporter) {}

  size_t sampleCount() const override { return samples_.size(); }
  Status run(mlir::func::FuncOp function, std::string_view task,
             const quantization::ValueObserver& observer) override;

  /// As the last run saw them.
  const std::vector<artifact::CalibratedRange>& inputRanges() const { return inputRanges_; }

 private:
  data::DataSet samples_;
  Reporter& reporter_;
  std::vector<artifact::CalibratedRange> inputRanges_;
};

/// The runner must outlive these passes.
std::unique_ptr<mlir::Pass> createEqualizePass(quantization::SampleRunner& runner);
std::unique_ptr<mlir::Pass> createCalibratePass(quantization::SampleRunner& runner,
                                                const quantization::CalibrationOptions& options);

/// For quench-opt, where the passes take their samples from the option `data`.
void registerCalibrationPasses();

}  // namespace quench::driver
