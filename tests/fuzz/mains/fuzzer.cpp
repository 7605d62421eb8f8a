// Connects a target to libFuzzer, which has the main function.
#include <cstdint>

#include "tests/fuzz/target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  quench::testing::fuzz(std::as_bytes(std::span(data, size)));
  return 0;
}
