// Fetches the next call's weights while this one multiplies.
//
// Hardware prefetchers work only while the weights are being read, which is in a panel's first
// tile. That tile would wait for memory, and memory would idle through all the others.
#pragma once

#include "kernels/microkernels/products.h"
#include "kernels/vector/loops.h"

namespace quench::kernels {
namespace {

/// Into the second-level cache. The address need not be valid.
inline void fetchLine(const std::byte* address) { __builtin_prefetch(address, 0, 2); }

template <int kRows, int kRowBytes>
inline void fetchTile(Source tile) {
  QUENCH_UNROLL
  for (int row = 0; row < kRows; ++row, tile.data += tile.pitch) {
    QUENCH_UNROLL
    for (int at = 0; at < kRowBytes; at += kLineBytes) {
      fetchLine(tile.data + at);
    }
  }
}

class Fetcher {
 public:
  /// Spreads `upcoming` over some tiles, each of which calls `fetch` that many times.
  Fetcher(const Upcoming& upcoming, int64_t tiles, int64_t turns)
      : upcoming_(&upcoming), address_(bytesOf(&upcoming)) {
    if (upcoming.runs > 0 && turns > 0) {
      const int64_t turnsPerRun = turns * (tiles > upcoming.runs ? tiles / upcoming.runs : 1);
      step_ = atMost((upcoming.bytes + turnsPerRun - 1) / turnsPerRun, kLineBytes);
      address_ = upcoming.first.data;
    }
  }

  void fetch() {
    fetchLine(address_);
    address_ += step_;
  }

  void endTile() {
    if (step_ == 0) [[likely]] {
      return;
    }
    const std::byte* start = upcoming_->first.data + run_ * upcoming_->first.pitch;
    if (address_ - start < upcoming_->bytes) {
      return;
    }
    address_ = start + upcoming_->first.pitch;
    if (++run_ == upcoming_->runs) {
      address_ = bytesOf(upcoming_);
      step_ = 0;
    }
  }

 private:
  const Upcoming* upcoming_;
  /// With nothing to fetch, this stays at a line that is in the first-level cache.
  const std::byte* address_;
  int64_t step_ = 0;
  int64_t run_ = 0;
};

}  // namespace
}  // namespace quench::kernels
