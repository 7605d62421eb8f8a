// What calibration has measured, as a `.npz` file to use again or to merge with others.
#pragma once

#include <filesystem>

#include "artifact/program.h"
#include "quantization/statistics.h"

namespace quench::driver {

struct Measurements {
  quantization::Statistics statistics;
  std::vector<artifact::CalibratedRange> inputRanges;

  void merge(Measurements other);
};

/// The statistics are those of full effort, for this function from the ONNX file of this hash.
Status writeMeasurements(const std::filesystem::path& path, Measurements& measurements,
                         mlir::func::FuncOp function, std::string_view sourceSha256);
Result<Measurements> readMeasurements(const std::filesystem::path& path,
                                      mlir::func::FuncOp function, std::string_view sourceSha256);

}  // namespace quench::driver
