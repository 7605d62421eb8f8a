// What `--cpu` accepts.
#pragma once

#include "driver/options/options.h"

namespace quench::driver {

/// Refuses a name that ops/cpu.h lacks, with the nearest that it has.
Status checkCpuName(std::string_view name);

/// Also refuses the options that would have no effect on that CPU.
Status checkCpu(const CompileOptions& options);

}  // namespace quench::driver
