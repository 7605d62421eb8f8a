// Chooses the runs of layers that go through an image together, a few rows at a time.
#pragma once

#include <vector>

#include "artifact/program.h"

namespace quench::codegen {

/// Needs the program's graph and groups. Only shapes and types decide.
std::vector<artifact::Band> chooseBands(const artifact::Program& program);

}  // namespace quench::codegen
