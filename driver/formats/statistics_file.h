// What calibration has measured, as a `.npz` file to use again or to merge with others.
#pragma once

#include <filesystem>

#include "driver/formats/checkpoint.h"
#include "quantization/statistics.h"

namespace quench::driver {

struct Measurements {
  quantization::Statistics statistics;
  std::vector<artifact::CalibratedRange> inputRanges;

  void merge(Measurements other);
};

/// The statistics are those of full effort, for this function and the checkpoint's view of data.
Status writeMeasurements(const std::filesystem::path& path, Measurements& measurements,
                         mlir::func::FuncOp function, const Checkpoint& checkpoint);
Result<Measurements> readMeasurements(const std::filesystem::path& path,
                                      mlir::func::FuncOp function, const Checkpoint& checkpoint);

}  // namespace quench::driver
