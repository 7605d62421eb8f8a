// The problem is NP-hard. First fit is close to the lower bound on real models if the hard buffers
// go first, but which are hard varies, so a few orders are tried.
#include "codegen/arena.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "artifact/program.h"

namespace quench::codegen {
namespace {

/// The requests' indices, by descending priority and then ascending index.
template <class Priority>
std::vector<size_t> orderBy(size_t count, Priority priority) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t id) { return std::pair(-priority(id), id); });
  return order;
}

/// Ranges of bytes, merged where they meet.
class Stretches {
 public:
  void add(int64_t begin, int64_t end) {
    for (auto met = beginByEnd_.lower_bound(begin); met != beginByEnd_.end() && met->second <= end;
         met = beginByEnd_.erase(met)) {
      begin = std::min(begin, met->second);
      end = std::max(end, met->first);
    }
    beginByEnd_[end] = begin;
  }

  void add(const Stretches& others) {
    for (const auto& [end, begin] : others.beginByEnd_) {
      add(begin, end);
    }
  }

  /// The first place from `offset` on with `size` free bytes.
  int64_t firstGap(int64_t offset, int64_t size) const {
    for (auto next = beginByEnd_.upper_bound(offset);
         next != beginByEnd_.end() && next->second < offset + size; ++next) {
      offset = next->first;
    }
    return offset;
  }

 private:
  std::map<int64_t, int64_t> beginByEnd_;
};

/// Which bytes are taken when. It is a segment tree over time, so that placing a buffer does not
/// visit each of the thousands that may be live with it.
class Occupancy {
 public:
  explicit Occupancy(int64_t steps)
      : leaves_(std::bit_ceil<uint64_t>(steps)), spans_(2 * leaves_) {}

  /// Takes the lowest place that is free for the whole lifetime. `size` is aligned.
  int64_t place(ops::Interval lifetime, int64_t size) {
    std::vector<Span*> inside;
    std::vector<Span*> across;
    collect(1, {0, leaves_ - 1}, lifetime, inside, across);
    int64_t offset = 0;
    for (int64_t tried = -1; std::exchange(tried, offset) != offset;) {
      for (const Span* span : inside) {
        offset = span->taken.firstGap(offset, size);
      }
    }
    Stretches placed;
    placed.add(offset, offset + size);
    for (Span* span : inside) {
      span->takeThroughout(placed);
    }
    for (Span* span : across) {
      span->taken.add(placed);
    }
    return offset;
  }

 private:
  struct Span {
    /// At any time in the span.
    Stretches taken;
    /// Taken throughout the span, which its two halves have not been told yet.
    Stretches pending;

    void takeThroughout(const Stretches& stretches) {
      taken.add(stretches);
      pending.add(stretches);
    }
  };

  /// Finds the widest spans that lie inside the lifetime, and those that its ends cut.
  void collect(size_t index, ops::Interval times, ops::Interval lifetime,
               std::vector<Span*>& inside, std::vector<Span*>& across) {
    if (lifetime.contains(times.low) && lifetime.contains(times.high)) {
      inside.push_back(&spans_[index]);
    } else if (times.low <= lifetime.high && lifetime.low <= times.high) {
      across.push_back(&spans_[index]);
      const Stretches pending = std::exchange(spans_[index].pending, {});
      spans_[2 * index].takeThroughout(pending);
      spans_[2 * index + 1].takeThroughout(pending);
      const int64_t middle = std::midpoint(times.low, times.high);
      collect(2 * index, {times.low, middle}, lifetime, inside, across);
      collect(2 * index + 1, {middle + 1, times.high}, lifetime, inside, across);
    }
  }

  int64_t leaves_;
  std::vector<Span> spans_;
};

bool takesRoom(const ArenaRequest& request) {
  return request.size > 0 && request.lifetime.low <= request.lifetime.high;
}

ArenaLayout firstFit(std::span<const ArenaRequest> requests, int64_t steps,
                     const std::vector<size_t>& order) {
  ArenaLayout layout{0, std::vector<int64_t>(requests.size())};
  Occupancy occupancy(steps);
  for (const size_t id : order) {
    const int64_t size = roundUp(requests[id].size, artifact::kAlignment);
    if (takesRoom(requests[id])) {
      layout.offsets[id] = occupancy.place(requests[id].lifetime, size);
    }
    layout.size = std::max(layout.size, layout.offsets[id] + size);
  }
  return layout;
}

/// For each request, the total size of those that are live at some time in its life.
std::vector<int64_t> crowdingsOf(std::span<const ArenaRequest> requests, int64_t steps) {
  std::vector<int64_t> begunBy(steps);
  std::vector<int64_t> endedBefore(steps + 1);
  for (const ArenaRequest& request : requests | std::views::filter(takesRoom)) {
    begunBy[request.lifetime.low] += request.size;
    endedBefore[request.lifetime.high + 1] += request.size;
  }
  std::partial_sum(begunBy.begin(), begunBy.end(), begunBy.begin());
  std::partial_sum(endedBefore.begin(), endedBefore.end(), endedBefore.begin());
  std::vector<int64_t> crowdings;
  for (const ArenaRequest& request : requests) {
    const auto [first, last] = request.lifetime;
    crowdings.push_back(takesRoom(request) ? begunBy[last] - endedBefore[first] : 0);
  }
  return crowdings;
}

}  // namespace

ArenaLayout layOutArena(std::span<const ArenaRequest> requests) {
  int64_t steps = 0;
  for (const ArenaRequest& request : requests) {
    steps = std::max(steps, request.lifetime.high + 1);
  }
  const auto size = [&](size_t id) { return requests[id].size; };
  const auto area = [&](size_t id) {
    return saturatingMultiply(size(id), requests[id].lifetime.high - requests[id].lifetime.low + 1);
  };
  const std::vector<int64_t> crowdings = crowdingsOf(requests, steps);
  const size_t count = requests.size();
  return std::ranges::min(
      {firstFit(requests, steps, orderBy(count, size)),
       firstFit(requests, steps, orderBy(count, area)),
       firstFit(requests, steps, orderBy(count, [&](size_t id) { return crowdings[id]; }))},
      {}, &ArenaLayout::size);
}

}  // namespace quench::codegen
