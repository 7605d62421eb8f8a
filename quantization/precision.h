// The precisions that a layer can have.
#pragma once

#include "base/named_enum.h"

namespace quench::quantization {

/// | Precision      | Input activations | Weights              |
/// |----------------|-------------------|----------------------|
/// | `f32`          | f32               | f32                  |
/// | `f16`          | f16, if they fit  | f16, if they fit     |
/// | `int16`        | i16               | i8                   |
/// | `int8`         | i8                | i8                   |
/// | `int4`         | i8                | four bits, in groups |
/// | `int8_weights` | f32               | i8                   |
/// | `int4_weights` | f32               | four bits, in groups |
QUENCH_NAMED_ENUM(Precision, f32, f16, int16, int8, int4, int8_weights, int4_weights);

/// `full` adds equalization, smoothing, error-compensated weight rounding and bias correction.
QUENCH_NAMED_ENUM(Effort, plain, full);

/// Whether ops of this precision compute on integers, and so need calibration.
constexpr bool isCalibrated(Precision precision) {
  return precision == Precision::int16 || precision == Precision::int8 ||
         precision == Precision::int4;
}

}  // namespace quench::quantization
