#include "runtime/mapped_file.h"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/integers.h"

namespace quench::runtime {
namespace {

std::string lastSystemError() { return std::generic_category().message(errno); }

Result<std::span<std::byte>> map(int descriptor) {
  struct stat facts{};
  QUENCH_REQUIRE(fstat(descriptor, &facts) == 0, lastSystemError());
  QUENCH_REQUIRE(!S_ISDIR(facts.st_mode), "it is a folder, not a file");
  QUENCH_REQUIRE(S_ISREG(facts.st_mode), "it is not a regular file");
  QUENCH_REQUIRE(facts.st_size > 0, "the file is empty");
  const auto size = static_cast<size_t>(facts.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  QUENCH_REQUIRE(start != MAP_FAILED, "cannot map the file: ", lastSystemError());
  return std::span(static_cast<std::byte*>(start), size);
}

}  // namespace

Result<MappedFile> MappedFile::open(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  QUENCH_REQUIRE(descriptor >= 0, "cannot open the file: ", lastSystemError());
  const Result<std::span<std::byte>> bytes = map(descriptor);
  close(descriptor);
  QUENCH_TRY(bytes);
  MappedFile file;
  file.bytes_ = *bytes;
  return file;
}

void MappedFile::release(std::span<const std::byte> part) const {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t offset = part.data() - bytes_.data();
  const int64_t begin = roundUp(offset, page);
  const int64_t end = (offset + std::ssize(part)) / page * page;
  if (begin < end) {
    madvise(&bytes_[begin], end - begin, MADV_DONTNEED);
  }
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) {
    munmap(bytes_.data(), bytes_.size());
  }
}

}  // namespace quench::runtime
