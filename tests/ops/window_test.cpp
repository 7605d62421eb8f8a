#include "ops/window.h"

#include <gtest/gtest.h>

#include "ops/type_rules.h"

namespace quench::ops {
namespace {

/// The one spatial axis of a pool over `length` elements.
WindowAxis slide(int64_t length, int64_t size, const Window& window, bool ceilMode = false) {
  const TensorType input{ElementType::f32, {1, length, 1}};
  const auto types = inferTypes(Pool{PoolKind::max, {size}, window, ceilMode}, std::array{input});
  return resolveWindow(window, Ints{size}, extentsOf(input.shape), extentsOf(types->front().shape))
      .back();
}

TEST(Window, ATapReadsByStrideDilationAndPadding) {
  const WindowAxis axis = slide(10, 3, {{2}, {3}, {1}, {2}});
  EXPECT_EQ(axis.output, 4);
  EXPECT_EQ(axis.source(0, 0), -1);
  EXPECT_EQ(axis.source(3, 2), 11);
}

TEST(Window, SamePaddingPutsAnOddPadOnTheNamedSide) {
  const WindowAxis upper = slide(10, 4, {{3}, {1}, {0}, {0}, Padding::same_upper});
  EXPECT_EQ(std::tuple(upper.output, upper.padBefore, upper.padAfter), std::tuple(4, 1, 2));
  const WindowAxis lower = slide(10, 4, {{3}, {1}, {0}, {0}, Padding::same_lower});
  EXPECT_EQ(std::tuple(lower.output, lower.padBefore, lower.padAfter), std::tuple(4, 2, 1));
}

TEST(Window, SamePaddingIsNeverNegative) {
  const WindowAxis axis = slide(8, 1, {{4}, {1}, {0}, {0}, Padding::same_upper});
  EXPECT_EQ(std::tuple(axis.output, axis.padBefore, axis.padAfter), std::tuple(2, 0, 0));
}

TEST(Window, CeilModeAddsOnlyAWindowThatStartsInTheInput) {
  EXPECT_EQ(slide(5, 2, {{2}, {1}, {0}, {0}}).output, 2);
  EXPECT_EQ(slide(5, 2, {{2}, {1}, {0}, {0}}, true).output, 3);
  EXPECT_EQ(slide(4, 2, {{2}, {1}, {0}, {1}}, true).output, 2);
}

}  // namespace
}  // namespace quench::ops
