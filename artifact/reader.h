// Loads an artifact from bytes that may hold anything.
#pragma once

#include <span>

#include "artifact/program.h"

namespace quench::artifact {

/// Checks structure and meaning. The program's constants point into `file`, which must be aligned
/// to 8 bytes. Kernels run fastest when it is aligned to kAlignment.
Result<Program> read(std::span<const std::byte> file);

}  // namespace quench::artifact
