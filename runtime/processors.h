// The processors of this machine: what they are, and how many this process can keep busy.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace quench::runtime {

/// The processors in the affinity mask, or fewer if a cgroup's quota pays for fewer. At least one.
int usableProcessors();

/// The tightest CPU quota of the process's cgroup and its ancestors, in processors, rounded up.
/// `root` goes before the paths in /proc and /sys.
std::optional<int> cgroupProcessors(const std::string& root = "");

/// The one that a model would get: see `Model::instructionSet`.
Result<std::string_view> instructionSetName();

/// The CPU's model with an instruction set: what a choice of kernels holds for.
std::string processorName(std::string_view instructionSet, const std::string& root = "");

}  // namespace quench::runtime
