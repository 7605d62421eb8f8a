#include "runtime/processors.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>

#include "base/integers.h"
#include "base/text.h"
#include "kernels/instruction_set.h"
#include "runtime/affinity.h"

namespace quench::runtime {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int>::max();

/// Version 2 keeps both numbers in one file and version 1 in two. "max" and -1 mean no limit.
int64_t quotaOf(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceilDiv(quota, period) : kUnlimited;
}

}  // namespace

std::optional<int> cgroupProcessors(const std::string& root) {
  int64_t tightest = kUnlimited;
  std::ifstream memberships(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, hierarchy, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (group += '/'; group.find('/') != std::string::npos;) {
      group.resize(group.rfind('/'));
      tightest = std::min(tightest, quotaOf(mount + group));
    }
  }
  return tightest < kUnlimited ? std::optional(static_cast<int>(tightest)) : std::nullopt;
}

int usableProcessors() {
  const size_t inMask = allowedCores().size();
  const int allowed = std::max<int>(inMask > 0 ? inMask : std::thread::hardware_concurrency(), 1);
  return std::min(allowed, cgroupProcessors().value_or(allowed));
}

Result<std::string_view> instructionSetName() {
  QUENCH_ASSIGN(const kernels::Microkernels* microkernels, kernels::chooseInstructionSet());
  return std::string_view(microkernels->name);
}

std::string processorName(std::string_view instructionSet, const std::string& root) {
  // These fields say it on x86 and on Arm. The first empty line ends the first processor's.
  constexpr std::string_view kFields[] = {"model name\t", "cpu family\t", "model\t",
                                          "CPU implementer\t", "CPU part\t"};
  std::ifstream facts(root + "/proc/cpuinfo");
  std::string name;
  for (std::string line; std::getline(facts, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    const auto startsLine = [&](std::string_view field) { return line.starts_with(field); };
    if (colon != std::string::npos && std::ranges::any_of(kFields, startsLine)) {
      name += text(std::string_view(line).substr(colon + 2), ", ");
    }
  }
  return text(name, instructionSet);
}

}  // namespace quench::runtime
