#include "codegen/arena.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace quench::codegen {
namespace {

TEST(Arena, NothingNeedsNoMemory) { EXPECT_EQ(layOutArena({}).size, 0); }

TEST(Arena, AChainNeedsOnlyItsLargestNeighbours) {
  const std::vector<ArenaRequest> chain{{640, {0, 1}}, {128, {1, 2}}, {512, {2, 3}}, {256, {3, 4}}};
  EXPECT_EQ(layOutArena(chain).size, 768);
}

TEST(Arena, LifetimesThatShareOnlyOneOpStillMeet) {
  EXPECT_EQ(layOutArena(std::vector<ArenaRequest>{{1, {0, 1}}, {1, {1, 2}}}).size, 128);
  EXPECT_EQ(layOutArena(std::vector<ArenaRequest>{{1, {0, 1}}, {1, {2, 3}}}).size, 64);
}

TEST(Arena, RandomBuffersAreAlignedApartAndNearTheLowerBound) {
  constexpr int64_t kOps = 60;
  for (uint32_t seed = 1; seed <= 100; ++seed) {
    std::mt19937 random(seed);
    std::vector<ArenaRequest> requests;
    std::vector<int64_t> liveBytes(2 * kOps);
    for (int64_t first = 0; first < kOps; ++first) {
      const auto size = static_cast<int64_t>(random() % 100000);
      const auto last = first + 1 + static_cast<int64_t>(random() % (first % 4 == 0 ? 20 : 2));
      requests.push_back({size, {first, last}});
      for (int64_t op = first; op <= last; ++op) {
        liveBytes[op] += size;
      }
    }
    const ArenaLayout layout = layOutArena(requests);
    EXPECT_LE(layout.size, std::ranges::max(liveBytes) * 5 / 4) << seed;
    for (size_t later = 0; later < requests.size(); ++later) {
      const int64_t begin = layout.offsets[later];
      const int64_t end = begin + requests[later].size;
      ASSERT_TRUE(begin >= 0 && begin % 64 == 0 && end <= layout.size) << seed;
      for (size_t earlier = 0; earlier < later; ++earlier) {
        ASSERT_TRUE(requests[earlier].lifetime.high < requests[later].lifetime.low ||
                    layout.offsets[earlier] >= end ||
                    layout.offsets[earlier] + requests[earlier].size <= begin)
            << seed;
      }
    }
  }
}

}  // namespace
}  // namespace quench::codegen
