#include "ops/dim.h"

#include <functional>
#include <random>

#include "tests/support/outcomes.h"

namespace quench::ops {
namespace {

using testing::FailsWith;

const Dim n(Symbol{"n", {1, 128}});
const Dim m(Symbol{"m", {2, 9}});

TEST(Dim, EqualPolynomialsHaveOneForm) {
  EXPECT_EQ((n + 1) * (m - 1), n * m + m - n - 1);
  EXPECT_EQ(n - n, 0);
  EXPECT_EQ(floorDiv(n * 4 + 5, 2), n * 2 + 2);
  EXPECT_EQ(floorDiv(floorDiv(n, 2), 3), floorDiv(n, 6));
  EXPECT_EQ(floorDiv(n * 2, 4), floorDiv(n, 2));
  EXPECT_EQ(min(n, m), min(m, n));
  EXPECT_EQ(min(n, n + 1), n);
  EXPECT_EQ(max(m, 1), m);
}

TEST(Dim, BoundsHoldValuesAwayFromTheSymbolsLimits) {
  EXPECT_GE((ceilDiv(n, 32) * 32 - n).bounds().high, 31);
}

TEST(Dim, DividesPolynomials) {
  EXPECT_EQ(divideExactly((n + 1) * (m + 2) * 6, (m + 2) * 3), (n + 1) * 2);
  EXPECT_EQ(divideExactly(n * m + 1, n), std::nullopt);
  EXPECT_EQ(divideExactly(Dim(7), 2), std::nullopt);
  EXPECT_EQ(divideExactly(Dim(7), 0), std::nullopt);
}

TEST(Dim, ConstantsSaturate) {
  EXPECT_EQ((Dim(int64_t{1} << 40) * (int64_t{1} << 40)).value(), kSaturated);
}

TEST(Dim, AProductOfTooManyTermsSaturates) {
  Dim sum;
  for (int index = 0; index < 130; ++index) {
    sum = sum + Dim(Symbol{text("s", index), {0, 1}});
  }
  EXPECT_EQ(sum * sum, kSaturated);
  EXPECT_THAT(Dim::parse(text("max(", sum, ",0)*max(", sum, ",0)")), FailsWith("multiplies out"));
}

TEST(Dim, RefusesMalformedText) {
  EXPECT_THAT(Dim::parse("n{3..1}"), FailsWith("the range of 'n' is empty"));
  EXPECT_THAT(Dim::parse("floordiv(4,0)"), FailsWith("positive constant divisor"));
  EXPECT_THAT(Dim::parse("2+"), FailsWith("expected an integer"));
  EXPECT_THAT(Dim::parse("pow(2,3)"), FailsWith("unknown function 'pow'"));
}

/// An expression, and its value at one point as plain integer arithmetic gives it.
struct Sample {
  Dim dim;
  int64_t value;
};

Sample randomExpression(std::mt19937& random, int depth, int64_t nValue, int64_t mValue) {
  const auto constant = static_cast<int64_t>(random() % 9) - 2;
  if (depth == 0) {
    return std::array<Sample, 3>{{{n, nValue}, {m, mValue}, {constant, constant}}}[random() % 3];
  }
  const Sample a = randomExpression(random, depth - 1, nValue, mValue);
  const Sample b = randomExpression(random, depth - 1, nValue, mValue);
  const int64_t divisor = constant + 3;
  return std::array<Sample, 6>{{{a.dim + b.dim, a.value + b.value},
                                {a.dim - b.dim, a.value - b.value},
                                {a.dim * b.dim, a.value * b.value},
                                {floorDiv(a.dim, divisor), quench::floorDiv(a.value, divisor)},
                                {min(a.dim, b.dim), std::min(a.value, b.value)},
                                {max(a.dim, b.dim), std::max(a.value, b.value)}}}[random() % 6];
}

TEST(Dim, RandomExpressionsKeepTheirValueBoundsAndText) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const std::array<SymbolValue, 2> point{{{"n", 1 + static_cast<int64_t>(random() % 128)},
                                            {"m", 2 + static_cast<int64_t>(random() % 8)}}};
    const Sample sample = randomExpression(random, 3, point[0].value, point[1].value);
    SCOPED_TRACE(toString(sample.dim));
    ASSERT_EQ(sample.dim.evaluate(point), sample.value);
    ASSERT_TRUE(sample.dim.bounds().contains(sample.value));
    const Result<Dim> parsed = Dim::parse(toString(sample.dim));
    ASSERT_THAT(parsed, testing::Succeeds());
    ASSERT_EQ(*parsed, sample.dim);
  }
}

}  // namespace
}  // namespace quench::ops
