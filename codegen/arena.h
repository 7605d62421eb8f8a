// Packs buffers with known lifetimes into one arena.
#pragma once

#include <span>
#include <vector>

#include "ops/dim.h"

namespace quench::codegen {

struct ArenaRequest {
  int64_t size = 0;
  ops::Interval lifetime;
};

struct ArenaLayout {
  int64_t size = 0;
  /// One for each request, aligned to artifact::kAlignment.
  std::vector<int64_t> offsets;
};

/// No two requests whose lifetimes meet overlap.
ArenaLayout layOutArena(std::span<const ArenaRequest> requests);

}  // namespace quench::codegen
