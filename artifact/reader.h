// Loads an artifact from bytes that may hold anything.
#pragma once

#include <functional>
#include <span>

#include "artifact/program.h"

namespace quench::artifact {

/// Hears of bytes that loading has read and that a run may never read.
using Release = std::function<void(std::span<const std::byte>)>;

/// Checks structure and meaning. The program's constants point into `file`, which must be aligned
/// to 8 bytes. Kernels run fastest when it is aligned to kAlignment.
Result<Program> read(std::span<const std::byte> file, const Release& release = {});

}  // namespace quench::artifact
