// What each file of targets/ defines, for libFuzzer and for the test that replays its inputs.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

namespace quench::testing {

/// Gives bytes that may hold anything to a parser, and says whether that accepted them. A fault
/// ends the program. A target that takes a checksum recomputes it first.
bool fuzz(std::span<const std::byte> input);

/// For a property that must hold whatever the input is.
inline void require(bool holds, const char* property) {
  if (!holds) {
    std::fprintf(stderr, "error: this does not hold: %s\n", property);
    std::abort();
  }
}

inline std::string_view asText(std::span<const std::byte> input) {
  return {reinterpret_cast<const char*>(input.data()), input.size()};
}

}  // namespace quench::testing
