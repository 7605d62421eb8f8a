// The compile options as an artifact records them. They hold no paths, so that the same inputs give
// the same bytes in any folder.
#pragma once

#include "driver/options/options.h"

namespace quench::driver {

// The record is JSON, and each stage adds to it. The image options and the inputs' shapes are not
// in it; the artifact holds them anyway.

/// A JSON object, whatever a file has in the record's place.
std::string wellFormedRecord(std::string_view record);

std::string recordImport(const CompileOptions& options);
std::string recordCalibration(std::string_view earlier, const CompileOptions& options,
                              Precision precision, size_t calibrationSamples);
/// For a model that came quantized.
std::string recordOwnScales(std::string_view earlier, Precision precision);
/// Options have the values that were given. The artifact's targets hold the defaults too.
std::string recordTargets(std::string_view earlier, const TargetOptions& options);

/// The values of the inputs that `--const` fixed, as far as they were small enough to record.
std::map<std::string, ops::Tensor> recordedConstants(std::string_view record);
std::optional<int64_t> recordedMaxPasses(std::string_view record);

/// With `--frame`: the shape that the image has in the ONNX model.
std::string recordImageShape(std::string_view earlier, const ops::Extents& shape);
std::optional<ops::Extents> recordedImageShape(std::string_view record);

}  // namespace quench::driver
