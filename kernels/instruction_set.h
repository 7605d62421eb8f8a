// Which microkernels this CPU can run.
#pragma once

#include <span>

#include "base/result.h"
#include "kernels/microkernels.h"

namespace quench::kernels {

/// From `portable` up to the widest that the CPU and the operating system support.
std::span<const Microkernels> availableInstructionSets();

/// The widest available one, or the widest up to the one that the environment variable QUENCH_ISA
/// names. An unknown name is refused.
Result<const Microkernels*> chooseInstructionSet();

}  // namespace quench::kernels
