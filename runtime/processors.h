// How many threads this process can keep busy.
#pragma once

#include <optional>
#include <string>

namespace quench::runtime {

/// The processors in the affinity mask, or fewer if a cgroup's quota pays for fewer. At least one.
int usableProcessors();

/// The tightest CPU quota of the process's cgroup and its ancestors, in processors, rounded up.
/// `root` goes before the paths in /proc and /sys.
std::optional<int> cgroupProcessors(const std::string& root = "");

}  // namespace quench::runtime
