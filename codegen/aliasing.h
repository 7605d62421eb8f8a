// Decides which tensors share a buffer: views for reshapes, slices and concats, and elementwise ops
// in place. artifact/program.h states the rules that the result keeps to.
#pragma once

#include "artifact/program.h"

namespace quench::codegen {

/// Fills in the buffers and placements, but not where each buffer lies in the arena. Each output
/// must be a distinct value that an op computes. The concats that give the `copied` values take no
/// views.
void assignBuffers(artifact::Program& program, std::span<const ops::ValueId> copied = {});

}  // namespace quench::codegen
