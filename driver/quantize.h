// The quantize stage of a build: settles a scheme from the options and the data, and applies it.
#pragma once

#include "driver/build.h"

namespace quench::driver {

/// With `measures` and samples, it leaves the build a float artifact to compare with.
Status quantize(Build& build, const CompileOptions& options, bool measures, Reporter& reporter);

/// What a build counts as. It is f32 only if no layer has another precision.
Precision overallPrecision(Precision base, const quantization::Scheme& scheme);

}  // namespace quench::driver
