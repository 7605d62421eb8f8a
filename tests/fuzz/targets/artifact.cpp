// The artifact loader, and the runtime behind it.
#include "tests/fuzz/support/exercise.h"
#include "tests/fuzz/support/mutation.h"
#include "tests/fuzz/target.h"

bool quench::testing::fuzz(std::span<const std::byte> input) {
  return exercise(input) != Fate::refused;
}

QUENCH_MUTATE_CONTAINERS;
