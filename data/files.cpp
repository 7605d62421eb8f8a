#include "data/files.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <set>

#include <fcntl.h>
#include <unistd.h>

#include "data/descriptor.h"
#include "data/memory_guard.h"

namespace quench::data {
namespace {

namespace fs = std::filesystem;

constexpr size_t kStartBytes = 512;
constexpr size_t kPipeChunkBytes = 1 << 16;
// Linux gives up at the same depth.
constexpr int kMaxLinkDepth = 40;
// Leaves room for a counter and an extension within the usual 255 bytes.
constexpr size_t kMaxStemLength = 120;

Result<std::string> readAll(const fs::path& path) {
  QUENCH_ASSIGN(const Descriptor file, Descriptor::openToRead(path));
  std::string bytes;
  // Asking for one byte more than the size finds the end of a regular file in one round.
  for (size_t wanted = file.size() + 1;; wanted = kPipeChunkBytes) {
    const size_t start = bytes.size();
    bytes.resize(start + wanted);
    QUENCH_ASSIGN(const size_t count, file.read(std::span(bytes).subspan(start)));
    if (count < wanted) {
      bytes.resize(start + count);
      return bytes;
    }
    QUENCH_REQUIRE(std::ssize(bytes) < kMaxReadBytes, "is a stream beyond the limit of ",
                   kMaxReadBytes, " bytes");
  }
}

Result<std::string> readStart(const fs::path& path) {
  QUENCH_ASSIGN(const Descriptor file, Descriptor::openToRead(path));
  std::string bytes(kStartBytes, '\0');
  QUENCH_ASSIGN(const size_t count, file.read(bytes));
  bytes.resize(count);
  return bytes;
}

struct Destination {
  fs::path path;
  fs::file_status status;
};

/// Follows symbolic links, even one whose target does not exist yet.
Result<fs::path> followLinks(fs::path path) {
  std::error_code ignored;
  for (int depth = 0; fs::is_symlink(path, ignored); ++depth) {
    QUENCH_REQUIRE(depth < kMaxLinkDepth, "its symbolic links form a loop");
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

Result<Destination> findDestination(const fs::path& path) {
  QUENCH_REQUIRE(!path.empty(), "the file name is empty");
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  QUENCH_REQUIRE(!fs::is_directory(status) && path.has_filename(), "it is a folder");
  if (::access(path.c_str(), W_OK) != 0 && errno != ENOENT) {
    return systemError();
  }
  if (fs::is_other(status)) {
    return Destination{path, status};
  }
  QUENCH_ASSIGN(const fs::path target, followLinks(path));
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  QUENCH_REQUIRE(fs::is_directory(folder, ignored), "the folder ", folder.string(),
                 " does not exist");
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    return systemError();
  }
  return Destination{target, status};
}

fs::path unusedNameBeside(const fs::path& path) {
  static std::atomic<uint64_t> counter = 0;
  std::error_code ignored;
  fs::path name;
  do {
    name = path.parent_path() / text(".quench-", ::getpid(), '-', counter++, ".tmp");
  } while (fs::exists(name, ignored));
  return name;
}

Status replaceContents(const fs::path& path, std::string_view bytes) {
  QUENCH_ASSIGN(const Destination destination, findDestination(path));
  if (fs::is_other(destination.status)) {
    QUENCH_ASSIGN(Descriptor device, Descriptor::openToWrite(path, 0));
    return device.writeAndClose(bytes);
  }
  const fs::path temporary = unusedNameBeside(destination.path);
  QUENCH_ASSIGN(Descriptor file, Descriptor::openToWrite(temporary, O_CREAT | O_EXCL));
  std::error_code ignored;
  if (fs::exists(destination.status)) {
    fs::permissions(temporary, destination.status.permissions(), ignored);
  }
  Status status = file.writeAndClose(bytes);
  if (status.ok() && std::rename(temporary.c_str(), destination.path.c_str()) != 0) {
    status = systemError();
  }
  if (!status.ok()) {
    fs::remove(temporary, ignored);
  }
  return status;
}

std::string portableStem(std::string_view name) {
  std::string stem = lowerCase(name);
  for (size_t index = 0; index < stem.size(); ++index) {
    const char letter = stem[index];
    const bool portable = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
                          letter == '-' || letter == '.';
    stem[index] = portable ? name[index] : '_';
  }
  // A leading dot would hide the file, and a leading dash would look like an option.
  stem.erase(0, stem.find_first_not_of("._-"));
  return stem.empty() ? "tensor" : stem.substr(0, kMaxStemLength);
}

}  // namespace

Result<std::string> readFile(const fs::path& path) {
  return within(guardMemory([&] { return readAll(path); }), path.string());
}

Result<std::string> readFileStart(const fs::path& path) {
  return within(readStart(path), path.string());
}

Status writeFile(const fs::path& path, std::string_view bytes) {
  return within(replaceContents(path, bytes), path.string(), ": cannot be written");
}

Status checkWritable(const fs::path& path) {
  QUENCH_TRY(within(findDestination(path), path.string(), ": cannot be written"));
  return {};
}

Status createFolder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  QUENCH_REQUIRE(!error, path.string(), ": cannot be made a folder: ", error.message());
  return {};
}

std::vector<std::string> fileNamesFor(std::span<const std::string> names) {
  std::vector<std::string> stems;
  std::set<std::string> taken;
  for (const std::string& name : names) {
    const std::string plain = portableStem(name);
    std::string stem = plain;
    for (int copy = 2; !taken.insert(lowerCase(stem)).second; ++copy) {
      stem = text(plain, '-', copy);
    }
    stems.push_back(stem);
  }
  return stems;
}

std::string lowerCase(std::string_view word) {
  std::string lower(word);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') {
      letter += 'a' - 'A';
    }
  }
  return lower;
}

}  // namespace quench::data
