// Gives a target each file of a folder. It must refuse those whose names begin with `refused`, and
// accept the others, of which there must be some: a fuzzer gets nowhere from seeds that are
// refused.
#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "tests/fuzz/target.h"

namespace {

/// Whether these are accepted does not matter, as long as they do no harm.
void damage(std::vector<std::byte> input) {
  for (size_t position = 0; position < input.size(); ++position) {
    quench::testing::fuzz(std::vector(input.begin(), input.begin() + position));
    const std::byte intact = input[position];
    for (const int change : {1, 128}) {
      input[position] = static_cast<std::byte>(static_cast<int>(intact) + change);
      quench::testing::fuzz(input);
    }
    input[position] = intact;
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test, as it should.
int main(int argumentCount, char** arguments) {
  using quench::testing::require;
  const bool damages = argumentCount == 3 && std::string_view(arguments[2]) == "--damage";
  require(argumentCount == 2 || damages, "the arguments are FOLDER [--damage]");
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator{arguments[1]},
                                              std::filesystem::directory_iterator{});
  int accepted = 0;
  int wrong = 0;
  for (const std::filesystem::path& path : paths) {
    std::fprintf(stderr, "%s\n", path.c_str());
    std::vector<std::byte> input(std::filesystem::file_size(path));
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(input.data()), input.size());
    const bool isAccepted = quench::testing::fuzz(input);
    accepted += isAccepted ? 1 : 0;
    if (isAccepted == path.filename().string().starts_with("refused")) {
      std::fprintf(stderr, "error: it was %s\n", isAccepted ? "accepted" : "refused");
      ++wrong;
    }
    if (damages && isAccepted) {
      damage(input);
    }
  }
  require(accepted > 0, "some input is accepted");
  return wrong == 0 ? 0 : 1;
}
