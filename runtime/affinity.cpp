#include "runtime/affinity.h"

#include <algorithm>
#include <fstream>
#include <system_error>

#include "base/integers.h"
#include "runtime/words.h"

namespace quench::runtime {
namespace {

/// Cores of one kind differ by a few percent where the best of them may boost higher, and kinds by
/// 20% or more.
constexpr int64_t kLittlePercent = 112;

/// In the kernel's own notation.
Result<std::vector<int>> parseList(std::string_view list) {
  std::vector<int> cores;
  for (const std::string_view item : splitAt(',', list)) {
    const size_t dash = item.find('-');
    const std::optional<uint32_t> first = parseIndex(item.substr(0, dash));
    const std::optional<uint32_t> last = parseIndex(item.substr(dash + 1));
    QUENCH_REQUIRE(first && last && *first <= *last && *last < CPU_SETSIZE,
                   "it is not none, big, little, all, rotating, or a list of cores such as 0,2-3");
    for (uint32_t core = *first; core <= *last; ++core) {
      QUENCH_REQUIRE(std::ranges::count(cores, core) == 0, "it has core ", core, " twice");
      cores.push_back(static_cast<int>(core));
    }
  }
  return cores;
}

/// The cores that are known to be of the slowest kind, or none if all are of one kind. Frequency
/// stands in where the scheduler's capacities are missing or all alike.
std::vector<int> findLittleCores(const std::string& root) {
  const std::string folder = root + "/sys/devices/system/cpu/";
  std::string list;
  std::ifstream(folder + "online") >> list;
  const Result<std::vector<int>> online = parseList(list);
  if (!online.ok() || online->empty()) {
    return {};
  }
  for (const char* measure : {"/cpu_capacity", "/cpufreq/cpuinfo_max_freq"}) {
    std::vector<int64_t> speeds(online->size());
    for (size_t index = 0; index < speeds.size(); ++index) {
      std::ifstream(text(folder, "cpu", (*online)[index], measure)) >> speeds[index];
    }
    const int64_t slowest = std::ranges::min(speeds);
    std::vector<int> little;
    for (size_t index = 0; slowest > 0 && index < speeds.size(); ++index) {
      if (saturatingMultiply(speeds[index], 100) <= saturatingMultiply(slowest, kLittlePercent)) {
        little.push_back((*online)[index]);
      }
    }
    if (!little.empty() && little.size() < speeds.size()) {
      return little;
    }
  }
  return {};
}

/// Where all cores are of one kind, they are both big and little.
Result<std::vector<int>> chooseCores(std::string_view choice, std::span<const int> allowed,
                                     const std::string& root) {
  if (choice != "big" && choice != "little" && choice != "all" && choice != "rotating") {
    QUENCH_ASSIGN(std::vector<int> cores, parseList(choice));
    for (const int core : cores) {
      QUENCH_REQUIRE(std::ranges::count(allowed, core) > 0, "this process may not run on core ",
                     core, ", only on ", join(allowed, ","));
    }
    return cores;
  }
  const std::vector<int> slowest = findLittleCores(root);
  std::vector<int> big;
  std::vector<int> little;
  for (const int core : allowed) {
    (std::ranges::count(slowest, core) > 0 ? little : big).push_back(core);
  }
  if (choice == "all") {
    big.insert(big.end(), little.begin(), little.end());
  }
  std::vector<int>& cores = choice == "little" && !slowest.empty() ? little : big;
  QUENCH_REQUIRE(!cores.empty(), "this process may run on no ",
                 choice == "little" ? "little" : "big", " core, only on ", join(allowed, ","));
  return cores;
}

}  // namespace

std::vector<int> allowedCores() {
  std::vector<int> cores;
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &mask)) {
        cores.push_back(core);
      }
    }
  }
  return cores;
}

Result<Affinity> Affinity::parse(std::string_view choice, std::span<const int> allowed,
                                 const std::string& root) {
  Affinity affinity;
  if (!choice.empty() && choice != "none") {
    QUENCH_ASSIGN(affinity.cores_,
                  within(chooseCores(choice, allowed, root), "affinity '", choice, "'"));
    affinity.pins_ = choice != "big" && choice != "little";
    affinity.rotates_ = choice == "rotating";
  }
  return affinity;
}

std::span<const int> Affinity::coresOf(int thread, uint64_t run) const {
  if (!pins_ || cores_.empty()) {
    return cores_;
  }
  return cores().subspan((thread + (rotates_ ? run / kRunsPerRotation : 0)) % cores_.size(), 1);
}

Status confine(pthread_t thread, std::span<const int> cores) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int core : cores) {
    CPU_SET(core, &mask);
  }
  const int error = pthread_setaffinity_np(thread, sizeof(mask), &mask);
  QUENCH_REQUIRE(error == 0, "cannot move a thread to cores ", join(cores, ","), ": ",
                 std::generic_category().message(error));
  return {};
}

AffinityGuard::~AffinityGuard() {
  if (isSaved_) {
    sched_setaffinity(0, sizeof(saved_), &saved_);
  }
}

}  // namespace quench::runtime
