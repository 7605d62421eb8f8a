// Halves and weight layouts.
#include <cmath>
#include <numeric>

#include <gtest/gtest.h>

#include "ops/weight_layout.h"

namespace quench::ops {
namespace {

TEST(Half, HasTheBitsThatIeee754Gives) {
  EXPECT_EQ(Half(1).bits, 0x3c00);
  EXPECT_EQ(Half(-2).bits, 0xc000);
  EXPECT_EQ(Half(-0.0).bits, 0x8000);
  EXPECT_EQ(Half(1.0 / 3).bits, 0x3555);
  EXPECT_EQ(Half(0x1p-14).bits, 0x0400);
  EXPECT_EQ(Half(0x1p-24).bits, 0x0001);
  EXPECT_EQ(Half(65519.99).bits, 0x7bff);
  EXPECT_EQ(Half(65520).bits, 0x7c00);
  EXPECT_EQ(static_cast<float>(Half(-1e300)), -INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Half(NAN))));
}

TEST(Half, EveryValueComesBackAndEveryTieGoesToTheEvenOne) {
  for (Half lower; lower.bits < 0x7bff; ++lower.bits) {
    Half upper = lower;
    ++upper.bits;
    const double value = static_cast<float>(lower);
    const double tie = (value + static_cast<float>(upper)) / 2;
    ASSERT_EQ(Half(value).bits, lower.bits);
    ASSERT_EQ(Half(tie).bits, upper.bits & ~1);
    ASSERT_EQ(Half(std::nextafter(tie, 0.0)).bits, lower.bits);
    ASSERT_EQ(Half(std::nextafter(tie, 1e9)).bits, upper.bits);
  }
}

std::vector<int16_t> convert(const std::vector<int16_t>& stored, const Extents& shape,
                             const WeightLayout& from, const WeightLayout& to) {
  std::vector<int16_t> result(storedElementCount(to, shape), -1);
  convertLayout(ElementType::i16, shape, from, std::as_bytes(std::span(stored)), to,
                std::as_writable_bytes(std::span(result)));
  return result;
}

TEST(WeightLayout, BlocksInterleaveOutputsAndArePaddedWithZeros) {
  EXPECT_EQ(convert({1, 2, 3, 4, 5, 6, 7, 8, 9}, {3, 3}, {}, {1, 2, 2}),
            (std::vector<int16_t>{1, 2, 4, 5, 3, 0, 6, 0, 7, 8, 0, 0, 9, 0, 0, 0}));
}

TEST(WeightLayout, EachGroupIsPaddedByItself) {
  EXPECT_EQ(convert({1, 2, 3, 4}, {2, 2, 1}, {}, {2, 2, 1}),
            (std::vector<int16_t>{1, 0, 2, 0, 3, 0, 4, 0}));
}

TEST(WeightLayout, AnyLayoutConvertsToAnyOther) {
  const Extents shape{18, 2, 3, 5};
  std::vector<int16_t> plain(elementCount(shape));
  std::iota(plain.begin(), plain.end(), 1);
  const std::vector<WeightLayout> layouts{{}, {1, 16, 1}, {1, 16, 4}, {2, 8, 2}, {18, 1, 8}};
  for (const WeightLayout& from : layouts) {
    const std::vector<int16_t> packed = convert(plain, shape, {}, from);
    EXPECT_EQ(convert(packed, shape, from, {}), plain);
    for (const WeightLayout& to : layouts) {
      EXPECT_EQ(convert(packed, shape, from, to), convert(plain, shape, {}, to));
    }
  }
}

}  // namespace
}  // namespace quench::ops
