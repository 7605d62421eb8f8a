// The last step of codegen, which works on the plain graph alone.
#pragma once

#include "artifact/program.h"

namespace quench::codegen {

/// Gives each tensor a buffer, and each buffer a place in the arena.
void planMemory(artifact::Program& program);

}  // namespace quench::codegen
