#include "tests/fuzz/support/mutation.h"

#include <array>
#include <cstring>
#include <random>

#include "artifact/container.h"

// It is weak because the programs that replay inputs have no libFuzzer, and mutate nothing.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t mostSize);

namespace quench::testing {
namespace {

/// Gives a small number of the file another value, in most places if `widely` is set. A size
/// stands in many shapes, which have to change together for the type rules to hold.
template <class Number>
void changeNumber(std::span<uint8_t> file, bool widely, std::minstd_rand& random) {
  constexpr Number kSmall = 1024;
  const size_t count = file.size() / sizeof(Number);
  const auto at = [&](size_t index) {
    Number number = 0;
    std::memcpy(&number, &file[index * sizeof(Number)], sizeof(Number));
    return number;
  };
  size_t chosen = random() % count;
  while (chosen + 1 < count && at(chosen) > kSmall) {
    ++chosen;
  }
  const Number before = at(chosen);
  const Number power = Number{1} << random() % (8 * sizeof(Number));
  const auto candidates = std::to_array<Number>(
      {0, 1, before - 1, before + 1, before / 2, before * 2, power, power - 1, -power});
  const Number after = candidates[random() % candidates.size()];
  for (size_t index = 0; index < count; ++index) {
    if (index == chosen || (widely && at(index) == before && random() % 8 != 0)) {
      std::memcpy(&file[index * sizeof(Number)], &after, sizeof(Number));
    }
  }
}

}  // namespace

size_t mutateContainer(uint8_t* data, size_t size, size_t mostSize, unsigned seed) {
  using artifact::Header;
  constexpr size_t kWord = sizeof(uint64_t);
  std::minstd_rand random(seed);
  const unsigned kind = random() % 8;
  if (kind == 0 || size < sizeof(Header)) {
    return LLVMFuzzerMutate(data, size, mostSize);
  }
  if (kind == 1) {
    data[offsetof(Header, checksum) + random() % kWord] = random();
  } else if (kind < 4) {
    LLVMFuzzerMutate(data + random() % (size / kWord) * kWord, kWord, kWord);
  } else if (kind == 4) {
    changeNumber<uint32_t>({data, size}, false, random);
  } else {
    changeNumber<uint64_t>({data, size}, kind == 5, random);
  }
  return size;
}

}  // namespace quench::testing
