// Loads and runs bytes that may hold anything, for the fuzzer and for the tests that damage files.
#pragma once

#include <cstddef>
#include <span>

#include "base/named_enum.h"

namespace quench::testing {

/// A valid artifact may ask for any amount of memory and time. One that is `too_large` is not run.
QUENCH_NAMED_ENUM(Fate, refused, too_large, run_refused, ran);

/// Recomputes the checksum in a copy of `file`, loads that, and runs it with any regions on the
/// CPU. What stood in the checksum's place chooses the instruction set, the thread count, fusion,
/// and the inputs' sizes and values, so a fuzzer explores those too. It sets QUENCH_ISA.
Fate exercise(std::span<const std::byte> file);

}  // namespace quench::testing
