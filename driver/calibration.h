// The nn-calibrate pass, which joins the quantizer to a data set and the runtime.
#pragma once

#include <memory>

#include "mlir/Pass/Pass.h"

#include "artifact/program.h"
#include "data/data_set.h"
#include "driver/reporter.h"
#include "quantization/range.h"

namespace quench::driver {

struct Calibration {
  data::DataSet samples;
  quantization::RangeMethod method;
  Reporter* reporter;
  /// Filled in by the pass.
  std::vector<artifact::CalibratedRange> inputRanges;
};

/// `calibration` must outlive the pass.
std::unique_ptr<mlir::Pass> createCalibratePass(Calibration& calibration);

/// For quench-opt, where the pass takes the options `data` and `method`.
void registerCalibratePass();

}  // namespace quench::driver
