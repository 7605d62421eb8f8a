// Which cores a session's threads run on.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pthread.h>
#include <sched.h>

#include "base/result.h"

namespace quench::runtime {

/// The cores that the calling thread may run on, in ascending order.
std::vector<int> allowedCores();

class Affinity {
 public:
  /// With `rotating`, the threads move on by one core after this many runs: seldom enough that
  /// refilling the caches costs little.
  static constexpr uint64_t kRunsPerRotation = 16;

  /// Takes `none` or nothing, `big`, `little`, `all`, `rotating`, or a list such as `0,2-3`.
  /// `root` goes before the paths in /sys.
  static Result<Affinity> parse(std::string_view choice, std::span<const int> allowed,
                                const std::string& root = "");
  /// For this machine and the calling thread.
  static Result<Affinity> parse(std::string_view choice) {
    return choice.empty() ? Affinity() : parse(choice, allowedCores());
  }

  /// Empty for `none`.
  std::span<const int> cores() const { return cores_; }
  bool rotates() const { return rotates_; }
  /// Where a thread may be during a session's run, both counted from 0.
  std::span<const int> coresOf(int thread, uint64_t run) const;
  /// Whether that differs from the run before.
  bool movesAt(uint64_t run) const { return rotates_ && run > 0 && run % kRunsPerRotation == 0; }

 private:
  std::vector<int> cores_;
  /// Each thread gets one core. Otherwise the system places them all within `cores_`.
  bool pins_ = true;
  bool rotates_ = false;
};

/// Allocates nothing unless it fails.
Status confine(pthread_t thread, std::span<const int> cores);

/// Gives the calling thread its present affinity back, when destroyed.
class AffinityGuard {
 public:
  AffinityGuard() : isSaved_(sched_getaffinity(0, sizeof(saved_), &saved_) == 0) {}
  AffinityGuard(const AffinityGuard&) = delete;
  AffinityGuard& operator=(const AffinityGuard&) = delete;
  ~AffinityGuard();

 private:
  cpu_set_t saved_;
  bool isSaved_;
};

}  // namespace quench::runtime
