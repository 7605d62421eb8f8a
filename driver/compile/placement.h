// What `--target` and the options that go with it do in a build. docs/targets.md describes them.
#pragma once

#include "driver/compile/build.h"

namespace quench::driver {

Result<Placement> openPlacement(const TargetOptions& options);
/// Finds the mistakes in the options and the rules that show without a model.
Status checkPlacement(const TargetOptions& options);

/// Applies the placement rules to optimized IR, and records the options.
Status applyPlacement(Build& build, const TargetOptions& options);

/// Refuses a precision that none of the targets computes in.
Status checkPrecision(const Build& build);

/// Tells of what the user may not expect: a target or a rule that got nothing, and spills.
Status reportPlacement(const Build& build, Reporter& reporter);

}  // namespace quench::driver
