#include "kernels/pages.h"

#include <cstdlib>

#include <sys/mman.h>

#include "kernels/kernel.h"

namespace quench::kernels {

void* allocatePages(size_t bytes) {
  // As on x86-64, and on AArch64 with pages of 4 KB.
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t whole = bytes / kHugePage * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, whole > 0 ? kHugePage : kCacheLine, std::max<size_t>(bytes, 1)) !=
      0) {
    return nullptr;
  }
#ifdef MADV_HUGEPAGE
  if (whole > 0) {
    madvise(memory, whole, MADV_HUGEPAGE);
  }
#endif
  return memory;
}

}  // namespace quench::kernels
