#include "data/npz.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include <zip.h>

#include "base/integers.h"
#include "data/files.h"
#include "data/memory_guard.h"
#include "data/npy.h"

namespace quench::data {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr int64_t kMaxEntries = 65535;
// Deflate cannot do better than 1,032 to 1, so only forged sizes and other methods go beyond this.
constexpr int64_t kMaxExpansion = 1100;
// Threads that take rows in turn need at most one cursor each.
constexpr size_t kMaxCursors = 64;
// Noon on 1 January 1980 in MS-DOS form. libzip passes it through local time, where noon is safe.
constexpr uint16_t kFixedTime = 12 << 11;
constexpr uint16_t kFixedDate = 1 << 5 | 1;

template <auto Release>
struct Releaser {
  void operator()(auto* handle) const { Release(handle); }
};
using ZipHandle = std::unique_ptr<zip_t, Releaser<zip_discard>>;
using SourceHandle = std::unique_ptr<zip_source_t, Releaser<zip_source_free>>;
using EntryHandle = std::unique_ptr<zip_file_t, Releaser<zip_fclose>>;

struct Archive {
  ZipHandle zip;
  /// libzip lets one thread at a time into an archive and its entries.
  std::mutex mutex;
};

/// Reads an entry at any offset, although a compressed stream only runs forwards.
class EntryReader {
 public:
  EntryReader(std::shared_ptr<Archive> archive, int64_t index, int64_t size)
      : archive_(std::move(archive)), index_(index), size_(size) {}

  Status read(int64_t offset, std::span<std::byte> buffer) {
    const std::scoped_lock lock(archive_->mutex);
    QUENCH_ASSIGN(Cursor cursor, takeCursorBefore(offset));
    std::array<std::byte, 16384> skipped;
    while (cursor.position < offset) {
      const int64_t count = std::min(offset - cursor.position, std::ssize(skipped));
      QUENCH_TRY(advance(cursor, std::span(skipped).first(count)));
    }
    QUENCH_TRY(advance(cursor, buffer));
    if (cursor.position == size_) {
      // libzip compares checksums only when it is asked to read past the end.
      QUENCH_REQUIRE(zip_fread(cursor.entry.get(), skipped.data(), 1) == 0,
                     "is corrupt: its checksum or length is wrong");
    } else if (cursors_.size() < kMaxCursors) {
      cursors_.push_back(std::move(cursor));
    } else {
      *std::ranges::max_element(cursors_, {}, &Cursor::position) = std::move(cursor);
    }
    return {};
  }

 private:
  struct Cursor {
    EntryHandle entry;
    int64_t position = 0;
  };

  Result<Cursor> takeCursorBefore(int64_t offset) {
    const auto nearest = std::ranges::max_element(cursors_, {}, [&](const Cursor& cursor) {
      return cursor.position <= offset ? cursor.position : -1;
    });
    if (nearest != cursors_.end() && nearest->position <= offset) {
      Cursor cursor = std::move(*nearest);
      cursors_.erase(nearest);
      return cursor;
    }
    EntryHandle entry(zip_fopen_index(archive_->zip.get(), index_, 0));
    QUENCH_REQUIRE(entry, "cannot be unpacked: ", zip_strerror(archive_->zip.get()));
    return Cursor{std::move(entry)};
  }

  static Status advance(Cursor& cursor, std::span<std::byte> buffer) {
    const int64_t count = zip_fread(cursor.entry.get(), buffer.data(), buffer.size());
    QUENCH_REQUIRE(count >= 0, "is corrupt: ", zip_file_strerror(cursor.entry.get()));
    QUENCH_REQUIRE(count == std::ssize(buffer), "is truncated");
    cursor.position += count;
    return {};
  }

  std::shared_ptr<Archive> archive_;
  int64_t index_;
  int64_t size_;
  std::vector<Cursor> cursors_;
};

Result<NamedArray> openEntry(const std::shared_ptr<Archive>& archive, int64_t index,
                             int64_t archiveBytes) {
  zip_stat_t entry;
  QUENCH_REQUIRE(zip_stat_index(archive->zip.get(), index, 0, &entry) == 0,
                 "is corrupt: ", zip_strerror(archive->zip.get()));
  std::string_view name = entry.name;
  QUENCH_REQUIRE(name.ends_with(kSuffix), "is a ZIP archive but not a .npz, since it holds '", name,
                 "'; if it holds samples, unpack it and give the folder");
  name.remove_suffix(kSuffix.size());
  QUENCH_REQUIRE(std::cmp_less_equal(entry.size, saturatingMultiply(archiveBytes, kMaxExpansion)),
                 "array '", name, "' expands beyond the limit of ", kMaxExpansion,
                 " times the archive's size");
  const auto size = static_cast<int64_t>(entry.size);
  const auto reader = std::make_shared<EntryReader>(archive, index, size);
  const auto read = [reader](int64_t offset, std::span<std::byte> buffer) {
    return reader->read(offset, buffer);
  };
  QUENCH_ASSIGN(StoredArray array, within(openNpy(read, size), "array '", name, "'"));
  return NamedArray{std::string(name), std::move(array)};
}

Result<std::vector<NamedArray>> openArchive(const std::filesystem::path& path) {
  const auto archive = std::make_shared<Archive>();
  archive->zip.reset(zip_open(path.c_str(), ZIP_RDONLY, nullptr));
  QUENCH_REQUIRE(archive->zip, "is a truncated or corrupt ZIP archive");
  const int64_t count = zip_get_num_entries(archive->zip.get(), 0);
  QUENCH_REQUIRE(count <= kMaxEntries, "has ", count, " entries; the limit is ", kMaxEntries);
  std::error_code ignored;
  const auto archiveBytes = static_cast<int64_t>(std::filesystem::file_size(path, ignored));
  std::vector<NamedArray> arrays;
  std::set<std::string> names;
  for (int64_t index = 0; index < count; ++index) {
    QUENCH_ASSIGN(NamedArray array, openEntry(archive, index, archiveBytes));
    QUENCH_REQUIRE(names.insert(array.name).second, "has two arrays named '", array.name, "'");
    arrays.push_back(std::move(array));
  }
  return arrays;
}

/// `contents` must outlive the archive.
Status addEntry(zip_t* zip, const std::string& name, const std::string& contents) {
  QUENCH_REQUIRE(name.find('\0') == std::string::npos, "the name holds a null character");
  zip_source_t* source = zip_source_buffer(zip, contents.data(), contents.size(), 0);
  const int64_t index = zip_file_add(zip, text(name, kSuffix).c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) {
    zip_source_free(source);
  }
  QUENCH_REQUIRE(index >= 0 && zip_set_file_compression(zip, index, ZIP_CM_STORE, 0) == 0 &&
                     zip_file_set_dostime(zip, index, kFixedTime, kFixedDate, 0) == 0,
                 zip_strerror(zip));
  return {};
}

Result<std::string> contentsOf(zip_source_t* source) {
  zip_stat_t status;
  QUENCH_REQUIRE(zip_source_stat(source, &status) == 0 && zip_source_open(source) == 0,
                 zip_error_strerror(zip_source_error(source)));
  std::string bytes(status.size, '\0');
  QUENCH_REQUIRE(zip_source_read(source, bytes.data(), bytes.size()) == std::ssize(bytes),
                 zip_error_strerror(zip_source_error(source)));
  return bytes;
}

Result<std::string> encodeNpz(std::span<const ops::NamedTensor> tensors) {
  if (tensors.empty()) {
    // libzip writes nothing for an empty archive, which is an end record with all fields zero.
    return "PK\x05\x06" + std::string(18, '\0');
  }
  std::vector<std::string> entries;
  entries.reserve(tensors.size());
  const SourceHandle buffer(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  ZipHandle zip(zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr));
  QUENCH_REQUIRE(zip, "there is not enough memory for it");
  zip_source_keep(buffer.get());
  for (const auto& [name, tensor] : tensors) {
    entries.push_back(encodeNpy(tensor));
    QUENCH_TRY(within(addEntry(zip.get(), name, entries.back()), "array '", name, "'"));
  }
  QUENCH_REQUIRE(zip_close(zip.get()) == 0, zip_strerror(zip.get()));
  std::ignore = zip.release();  // A successful close frees it.
  entries.clear();
  return contentsOf(buffer.get());
}

}  // namespace

Result<std::vector<NamedArray>> openNpz(const std::filesystem::path& path) {
  QUENCH_ASSIGN(const std::string start, readFileStart(path));
  QUENCH_REQUIRE(kindOf(start) == FileKind::zip, path.string(), ": ",
                 describeMismatch(start, "a .npz archive"));
  return within(openArchive(path), path.string());
}

Result<std::vector<ops::NamedTensor>> readNpz(const std::filesystem::path& path) {
  QUENCH_ASSIGN(const std::vector<NamedArray> arrays, openNpz(path));
  std::vector<ops::NamedTensor> tensors;
  for (const auto& [name, array] : arrays) {
    QUENCH_ASSIGN(ops::Tensor tensor, within(array.read(), path.string(), ": array '", name, "'"));
    tensors.push_back({name, std::move(tensor)});
  }
  return tensors;
}

Status writeNpz(const std::filesystem::path& path, std::span<const ops::NamedTensor> tensors) {
  QUENCH_ASSIGN(const std::string bytes, within(guardMemory([&] { return encodeNpz(tensors); }),
                                                path.string(), ": cannot be written"));
  return writeFile(path, bytes);
}

}  // namespace quench::data
