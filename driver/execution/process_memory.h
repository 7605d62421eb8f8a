// The resident memory of this process: keeping it low, and measuring what some work adds to it.
#pragma once

#include <functional>
#include <vector>

#include "base/result.h"

namespace quench::driver {

struct FreshRun {
  std::vector<double> figures;
  /// The most by which the process's resident memory grew.
  int64_t peakBytes = 0;
};

/// Gives the system the pages that the allocator holds but has not handed out.
void returnFreeMemory();

/// Runs `work` in a forked copy of this process, from which only its figures or its error come
/// back.
Result<FreshRun> runInFreshProcess(const std::function<Result<std::vector<double>>()>& work);

}  // namespace quench::driver
