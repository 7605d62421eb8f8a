// The limit on what a data file can make us allocate, and what happens if less than that is free.
#pragma once

#include <cstdint>
#include <new>

#include "base/result.h"

namespace quench::data {

/// For one array of one sample, and for a file of unknown length, such as a pipe.
inline constexpr int64_t kMaxReadBytes = int64_t{1} << 30;

/// Returns the Status or Result of `work`, or an error if it runs out of memory.
template <class Work>
auto guardMemory(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return fail("there is not enough memory for it");
  }
}

}  // namespace quench::data
