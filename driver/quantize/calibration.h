// The pass that needs data, nn-calibrate, and what runs the samples for it.
#pragma once

#include <memory>

#include "mlir/Pass/Pass.h"

#include "artifact/program.h"
#include "data/data_set.h"
#include "driver/text/reporter.h"
#include "quantization/sample_runner.h"
#include "quantization/scheme.h"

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

/// In a compile, the pass carries out a scheme that is ready, and that must outlive it.
std::unique_ptr<mlir::Pass> createCalibratePass(const quantization::Scheme& scheme);

/// For quench-opt, where the pass chooses its scheme from the samples in its option `data`.
void registerCalibrationPasses();

}  // namespace quench::driver
