// Memory that is large enough for the size of its pages to matter.
#pragma once

#include <cstddef>

namespace quench::kernels {

/// Uninitialized memory on a cache line, for `std::free` to release, or null. Where the system has
/// huge pages it gets them for each whole one that it spans, so that touching it first takes one
/// fault in place of 512.
void* allocatePages(size_t bytes);

}  // namespace quench::kernels
