#include "targets/opencl/cache_entry.h"

#include <algorithm>
#include <cstring>

#include "targets/opencl/blob.h"

namespace quench::opencl {
namespace {

/// An entry is a sequence of these, each followed by its binary.
struct BinaryHeader {
  uint64_t key;
  uint64_t size;
  /// Drivers trust a binary, and some crash on a damaged one.
  uint64_t checksum;
};

}  // namespace

void appendBinary(std::string& entry, uint64_t key, std::string_view binary) {
  const BinaryHeader header{key, binary.size(), hashOf(binary)};
  entry.append(reinterpret_cast<const char*>(&header), sizeof(header)).append(binary);
}

std::string_view findBinary(std::string_view entry, uint64_t key) {
  BinaryHeader header{};
  while (entry.size() >= sizeof(header)) {
    std::memcpy(&header, entry.data(), sizeof(header));
    entry.remove_prefix(sizeof(header));
    const std::string_view binary = entry.substr(0, std::min<uint64_t>(header.size, entry.size()));
    if (header.key == key && header.checksum == hashOf(binary)) {
      return binary;
    }
    entry.remove_prefix(binary.size());
  }
  return {};
}

}  // namespace quench::opencl
