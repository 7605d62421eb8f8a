// The problem is NP-hard. First fit is close to the lower bound on real models if the hard buffers
// go first, but which are hard varies, so a few orders are tried.
#include "codegen/arena.h"

#include <algorithm>
#include <numeric>

#include "artifact/program.h"

namespace quench::codegen {
namespace {

using Conflicts = std::vector<std::vector<size_t>>;

/// The requests' indices, by descending priority and then ascending index.
template <class Priority>
std::vector<size_t> orderBy(size_t count, Priority priority) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t id) { return std::pair(-priority(id), id); });
  return order;
}

/// For each request, those that are live at some time with it.
Conflicts findConflicts(std::span<const ArenaRequest> requests) {
  Conflicts conflicts(requests.size());
  std::vector<size_t> live;
  for (const size_t id :
       orderBy(requests.size(), [&](size_t at) { return -requests[at].lifetime.low; })) {
    std::erase_if(live, [&](size_t other) {
      return requests[other].lifetime.high < requests[id].lifetime.low;
    });
    for (const size_t other : live) {
      conflicts[id].push_back(other);
      conflicts[other].push_back(id);
    }
    live.push_back(id);
  }
  return conflicts;
}

ArenaLayout firstFit(std::span<const ArenaRequest> requests, const Conflicts& conflicts,
                     const std::vector<size_t>& order) {
  constexpr int64_t kUnplaced = -1;
  ArenaLayout layout{0, std::vector<int64_t>(requests.size(), kUnplaced)};
  std::vector<std::pair<int64_t, int64_t>> taken;
  for (const size_t id : order) {
    taken.clear();
    for (const size_t other : conflicts[id]) {
      if (layout.offsets[other] != kUnplaced) {
        taken.emplace_back(layout.offsets[other], layout.offsets[other] + requests[other].size);
      }
    }
    std::ranges::sort(taken);
    int64_t offset = 0;
    for (const auto& [begin, end] : taken) {
      if (offset + requests[id].size <= begin) {
        break;
      }
      offset = std::max(offset, roundUp(end, artifact::kAlignment));
    }
    layout.offsets[id] = offset;
    layout.size = std::max(layout.size, roundUp(offset + requests[id].size, artifact::kAlignment));
  }
  return layout;
}

}  // namespace

ArenaLayout layOutArena(std::span<const ArenaRequest> requests) {
  const Conflicts conflicts = findConflicts(requests);
  const auto size = [&](size_t id) { return requests[id].size; };
  const auto area = [&](size_t id) {
    return saturatingMultiply(size(id), requests[id].lifetime.high - requests[id].lifetime.low + 1);
  };
  const auto crowding = [&](size_t id) {
    return std::transform_reduce(conflicts[id].begin(), conflicts[id].end(), size(id), std::plus(),
                                 size);
  };
  std::vector<int64_t> crowdings(requests.size());
  for (size_t id = 0; id < requests.size(); ++id) {
    crowdings[id] = crowding(id);
  }
  const size_t count = requests.size();
  return std::ranges::min(
      {firstFit(requests, conflicts, orderBy(count, size)),
       firstFit(requests, conflicts, orderBy(count, area)),
       firstFit(requests, conflicts, orderBy(count, [&](size_t id) { return crowdings[id]; }))},
      {}, &ArenaLayout::size);
}

}  // namespace quench::codegen
