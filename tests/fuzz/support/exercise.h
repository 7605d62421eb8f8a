// Loads and runs bytes that may hold anything, for the fuzzer and for the tests that damage files.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/session.h"

namespace quench::testing {

/// A valid artifact may ask for any amount of memory and time. One that is `too_large` is not run.
QUENCH_NAMED_ENUM(Fate, refused, too_large, run_refused, ran);

/// A copy of the exact size, so that AddressSanitizer sees a read past its end. It has the checksum
/// that an artifact or a golden file needs, if it is long enough for one.
std::vector<std::byte> sealed(std::span<const std::byte> file);

/// Whether a run takes well under a second, and a workspace that any machine has.
bool isSmall(const ops::Graph& graph);
bool isSmall(const runtime::Model& model, const runtime::SessionOptions& options);

/// Recomputes the checksum in a copy of `file`, loads that, and runs it with any regions on the
/// CPU. What stood in the checksum's place chooses the instruction set, the thread count, fusion,
/// and the inputs' sizes and values, so a fuzzer explores those too. It sets QUENCH_ISA.
Fate exercise(std::span<const std::byte> file);

}  // namespace quench::testing
