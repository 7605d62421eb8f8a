// A file in the cache of device programs, under the key that is all zeros.
#include "runtime/program_cache.h"

#include "tests/fuzz/support/scratch.h"

bool quench::testing::fuzz(std::span<const std::byte> input) {
  static const Scratch scratch;
  static const runtime::ProgramCache cache = *runtime::ProgramCache::open(scratch.folder());
  const runtime::Digest key{};
  const std::string_view file = asText(input);
  const std::string path = scratch.write(std::string(2 * key.size(), '0') + ".program", file);
  const std::string found = cache.find(key);

  // What follows the header is stored again, which gives it the right digest.
  const std::string_view contents = file.substr(std::min(2 * key.size(), file.size()));
  cache.store(key, contents);
  require(cache.find(key) == contents, "an entry that was stored is found");
  std::ifstream stored(path, std::ios::binary);
  const bool isIntact = std::string(std::istreambuf_iterator(stored), {}) == file;
  require(found == (isIntact ? contents : ""), "only an intact entry is a hit");
  return !found.empty();
}
