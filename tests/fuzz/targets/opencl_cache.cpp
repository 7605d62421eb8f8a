// The opencl plugin's cache entry, in which it looks for the binary with the key 1.
#include "targets/opencl/cache_entry.h"
#include "tests/fuzz/target.h"

bool quench::testing::fuzz(std::span<const std::byte> input) {
  constexpr uint64_t kKey = 1;
  const std::string_view entry = asText(input);
  // The input also serves as two binaries, so that their checksums are right.
  const std::string_view first = entry.substr(0, entry.size() / 2);
  std::string made;
  opencl::appendBinary(made, kKey + 1, first);
  opencl::appendBinary(made, kKey, entry);
  require(opencl::findBinary(made, kKey) == entry && opencl::findBinary(made, kKey + 1) == first,
          "a binary is found under its key");
  made.pop_back();
  require(opencl::findBinary(made, kKey).empty(), "a binary that is cut short is not found");

  const std::string_view binary = opencl::findBinary(entry, kKey);
  require(entry.find(binary) != std::string_view::npos, "a binary lies in its entry");
  return !binary.empty();
}
