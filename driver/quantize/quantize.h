// The quantize stage of a build: settles a scheme from the options and the data, and applies it.
#pragma once

#include "driver/compile/build.h"

namespace quench::driver {

/// With `measures` and samples, it leaves the build a float artifact to compare with.
Status quantize(Build& build, const CompileOptions& options, bool measures, Reporter& reporter);

/// What a build counts as: `base` if a layer has that, and f32 only if all layers do.
Precision overallPrecision(Precision base, const quantization::Scheme& scheme);

}  // namespace quench::driver
