// Gives a target each file of a folder. It must refuse those whose names begin with `refused`, and
// accept the others, of which there must be some: a fuzzer gets nowhere from seeds that are
// refused.
#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "tests/fuzz/target.h"

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test, as it should.
int main(int argumentCount, char** arguments) {
  using quench::testing::require;
  require(argumentCount == 2, "the one argument is a folder of inputs");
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
  }
  require(accepted > 0, "some input is accepted");
  return wrong == 0 ? 0 : 1;
}
