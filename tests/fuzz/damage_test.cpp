// Damages compiled artifacts under a valid checksum. A fault ends the program, and the sanitizers'
// builds see those that an ordinary build survives.
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include "artifact/container.h"
#include "tests/fuzz/support/exercise.h"

namespace quench::testing {
namespace {

using artifact::Header;
using Bytes = std::vector<std::byte>;
using Path = std::filesystem::path;

const Path kSeeds = Path(QUENCH_FUZZ_FOLDER) / "inputs/artifact";

std::vector<std::string> seedNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kSeeds)) {
    if (entry.path().extension() == ".qm") {
      names.push_back(entry.path().stem());
    }
  }
  std::ranges::sort(names);
  return names;
}

Bytes contentsOf(const Path& path) {
  Bytes bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), bytes.size());
  return bytes;
}

std::string nameOf(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

/// Sets what `exercise` chooses from.
void choose(Bytes& file, std::minstd_rand& random) {
  std::generate_n(&file[offsetof(Header, checksum)], sizeof(Header::checksum),
                  [&] { return static_cast<std::byte>(random()); });
}

/// What to add to a byte. Offsets in a FlatBuffer are multiples of four.
std::vector<int> changes() {
  if (!std::getenv("QUENCH_TEST_EVERY_VALUE")) {
    return {1, -1, 4, 128};
  }
  std::vector<int> all(255);
  std::iota(all.begin(), all.end(), 1);
  return all;
}

class Seed : public ::testing::TestWithParam<std::string> {
 protected:
  const Bytes intact = contentsOf(kSeeds / (GetParam() + ".qm"));
  std::minstd_rand random;
};

TEST_P(Seed, RunsWhateverIsChosen) {
  Bytes file = intact;
  for (int trial = 0; trial < 64; ++trial) {
    choose(file, random);
    ASSERT_EQ(exercise(file), Fate::ran) << trial;
  }
}

TEST_P(Seed, EveryTruncationIsRefused) {
  for (size_t size = 0; size < intact.size(); ++size) {
    ASSERT_EQ(exercise(std::span(intact).first(size)), Fate::refused) << size;
  }
}

TEST_P(Seed, EveryTruncationThatTheHeaderAgreesWithIsRefusedOrRuns) {
  Header whole;
  std::memcpy(&whole, intact.data(), sizeof(whole));
  const auto weights = std::span(intact).last(whole.weightBytes);
  int64_t refused = 0;
  const auto tryWith = [&](uint32_t metadataBytes, uint64_t weightBytes) {
    const Header header{.metadataBytes = metadataBytes, .weightBytes = weightBytes};
    Bytes file(intact.begin(), intact.begin() + sizeof(Header) + metadataBytes);
    std::memcpy(file.data(), &header, sizeof(header));
    file.resize(artifact::weightsOffset(header));
    file.insert(file.end(), weights.begin(), weights.begin() + weightBytes);
    EXPECT_TRUE(artifact::openContainer(file).ok());
    refused += exercise(file) == Fate::refused ? 1 : 0;
  };
  for (uint32_t size = 0; size < whole.metadataBytes; ++size) {
    tryWith(size, whole.weightBytes);
  }
  for (uint64_t size = 0; size < whole.weightBytes; ++size) {
    tryWith(whole.metadataBytes, size);
  }
  // Only the padding at the end of each section can be spared.
  EXPECT_GE(refused, int64_t{whole.metadataBytes} + std::ssize(weights) - 128);
}

TEST_P(Seed, AChangeToAnyByteIsRefusedOrRuns) {
  std::map<Fate, int64_t> counts;
  for (const int change : changes()) {
    for (size_t position = 0; position < intact.size(); ++position) {
      Bytes file = intact;
      choose(file, random);
      file[position] = static_cast<std::byte>(static_cast<int>(file[position]) + change);
      ++counts[exercise(file)];
    }
  }
  for (const auto& [fate, count] : counts) {
    RecordProperty(text(fate), count);
  }
  EXPECT_GT(counts[Fate::refused], 0);
  EXPECT_GT(counts[Fate::ran], 10 * counts[Fate::too_large]);
}

INSTANTIATE_TEST_SUITE_P(, Seed, ::testing::ValuesIn(seedNames()), nameOf);

}  // namespace
}  // namespace quench::testing
