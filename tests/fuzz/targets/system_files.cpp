// What the runtime reads from /proc and /sys. An input holds the files below, with `|` between
// them.
#include <algorithm>
#include <array>

#include "runtime/affinity.h"
#include "runtime/processors.h"
#include "runtime/words.h"
#include "tests/fuzz/support/scratch.h"

namespace quench::testing {
namespace {

constexpr std::string_view kFiles[] = {
    "sys/devices/system/cpu/online",
    "sys/devices/system/cpu/cpu0/cpu_capacity",
    "sys/devices/system/cpu/cpu1/cpu_capacity",
    "sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq",
    "sys/devices/system/cpu/cpu1/cpufreq/cpuinfo_max_freq",
    "proc/self/cgroup",
    "sys/fs/cgroup/a/cpu.max",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us",
    "proc/cpuinfo",
};

}  // namespace

/// It accepts files that tell of two kinds of core, a quota and a processor's name.
bool fuzz(std::span<const std::byte> input) {
  static const Scratch root;
  static std::array<std::string, std::size(kFiles)> written;
  // A cgroup with such a name would lead out of the folder.
  if (asText(input).find("..") != std::string_view::npos) {
    return false;
  }
  std::vector<std::string_view> contents = runtime::splitAt('|', asText(input));
  contents.resize(written.size());
  for (size_t index = 0; index < written.size(); ++index) {
    if (written[index] != contents[index]) {
      root.write(kFiles[index], written[index] = contents[index]);
    }
  }

  constexpr int kAllowed[] = {0, 1};
  const auto all = runtime::Affinity::parse("all", kAllowed, root.folder());
  require(all.ok() && std::ranges::is_permutation(all->cores(), kAllowed), "'all' has every core");
  const auto little = runtime::Affinity::parse("little", kAllowed, root.folder());
  const std::optional<int> quota = runtime::cgroupProcessors(root.folder());
  require(quota.value_or(1) >= 1, "a quota pays for a processor");
  const std::string name = runtime::processorName("", root.folder());
  return little.ok() && little->cores().size() == 1 && quota && !name.empty();
}

}  // namespace quench::testing
