#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "ops/weight_encoding.h"

namespace quench::ops {
namespace {

using ::testing::ElementsAre;
using enum WeightEncoding;

Tensor decode(const Tensor& encoded, const TensorView& like, const WeightLayout& layout) {
  Tensor plain(like.element, like.shape);
  convertLayout(like.element, like.shape, layout, encoded.view().bytes(), {},
                plain.mutableView().bytes());
  return plain;
}

TEST(WeightEncoding, FourBitsLieAsTheHeaderSays) {
  // Each output has a run of four inputs and a run of one.
  const Tensor weights = Tensor::of<int8_t>({2, 5}, {3, -24, 21, 0, 50, 8, -7, 1, 2, -128});
  const WeightLayout layout{1, 2, 2, i4, 4};
  const Tensor encoded = encodeWeights(weights, layout).value();
  ASSERT_EQ(encoded.size(), 128);
  const std::span<const uint8_t> bytes = encoded.as<uint8_t>();
  EXPECT_THAT(bytes.first(8), ElementsAre(0x71, 0x08, 0xf8, 0xe7, 0x01, 0, 0x01, 0));
  EXPECT_THAT(bytes.subspan(64, 4), ElementsAre(3, 0xff, 50, 0x80));
}

TEST(WeightEncoding, ScalesFollowTheCodesWithEachGroupPadded) {
  const Tensor weights = Tensor::of<float>({2, 2}, {0.5F, -64, 3, 6});
  const Tensor encoded = encodeWeights(weights, {2, 2, 1, i8}, std::array{0.5F, 3.0F}).value();
  ASSERT_EQ(encoded.size(), 80);
  EXPECT_THAT(encoded.as<uint8_t>().first(8), ElementsAre(1, 0, 0x80, 0, 1, 0, 2, 0));
  const auto* scales = reinterpret_cast<const float*>(encoded.view().data + 64);
  EXPECT_THAT(std::span(scales, 4), ElementsAre(0.5F, 0, 3, 0));
}

TEST(WeightEncoding, AProductThatLeavesI8Wraps) {
  Tensor encoded(ElementType::u8, {128});
  encoded.as<uint8_t>()[0] = 0x87;
  encoded.as<uint8_t>()[64] = 100;
  const Tensor decoded = decode(encoded, Tensor(ElementType::i8, {1, 2}), {1, 1, 1, i4, 2});
  EXPECT_THAT(decoded.as<int8_t>(), ElementsAre(700 - 768, 768 - 800));
}

/// Random weights of every form that four bits can hold.
struct Sample {
  Tensor integers;
  Tensor floats;
  std::vector<float> scales;

  explicit Sample(const Extents& shape)
      : integers(ElementType::i8, shape), floats(ElementType::f32, shape) {
    std::minstd_rand random(shape.back());
    int multiplier = 0;
    for (int64_t index = 0; index < integers.size(); ++index) {
      if (index % (integers.size() / shape[0]) == 0) {
        scales.push_back(static_cast<float>(random() % 1000) / 777 - 0.3F);
      }
      if (index % shape.back() % 32 == 0) {
        multiplier = static_cast<int>(random() % 31) - 15;
      }
      const int weight = multiplier * (static_cast<int>(random() % 16) - 8);
      integers.as<int8_t>()[index] = static_cast<int8_t>(weight);
      floats.as<float>()[index] = static_cast<float>(weight) * scales.back();
    }
  }
};

void expectRoundTrip(const Tensor& weights, const WeightLayout& layout,
                     std::span<const float> scales) {
  SCOPED_TRACE(text(weights.type(), " as ", layout.encoding, " by ", layout.inputBlock));
  ASSERT_TRUE(checkEncoding(weights.element(), layout).ok());
  const std::optional<Tensor> encoded = encodeWeights(weights, layout, scales);
  ASSERT_TRUE(encoded);
  EXPECT_EQ(encoded->size(), storedByteCount(weights.element(), layout, weights.shape()));
  EXPECT_EQ(decode(*encoded, weights, layout), weights);
}

TEST(WeightEncoding, RaggedWeightsComeBackExactly) {
  for (const Extents& shape : std::vector<Extents>{
           {2, 1}, {16, 32}, {6, 33}, {34, 3, 3, 3}, {18, 2, 69}, {64, 1, 1, 100}}) {
    const Sample sample(shape);
    Tensor halves = sample.floats;
    for (float& weight : halves.as<float>()) {
      weight = static_cast<float>(Half(weight));
    }
    for (const auto [groups, inputBlock] : {std::array{1, 1}, {2, 1}, {1, 4}, {2, 4}}) {
      expectRoundTrip(sample.integers, {groups, 16, inputBlock, i4, 32}, {});
      expectRoundTrip(sample.floats, {groups, 16, inputBlock, i4, 32}, sample.scales);
      expectRoundTrip(sample.floats, {groups, 16, inputBlock, i8}, sample.scales);
      expectRoundTrip(halves, {groups, 16, inputBlock, f16}, {});
    }
  }
}

TEST(WeightEncoding, NothingIsRoundedToFit) {
  const auto floats = [](float second) { return Tensor::of<float>({1, 2}, {1, second}); };
  EXPECT_FALSE(encodeWeights(floats(0.1F), {1, 16, 1, f16}));
  EXPECT_FALSE(encodeWeights(floats(1e5F), {1, 16, 1, f16}));
  EXPECT_FALSE(encodeWeights(floats(1.5F), {1, 16, 1, i8}, std::array{1.0F}));
  EXPECT_FALSE(encodeWeights(floats(128), {1, 16, 1, i8}, std::array{1.0F}));
  EXPECT_FALSE(encodeWeights(floats(NAN), {1, 16, 1, i8}, std::array{1.0F}));
  EXPECT_FALSE(encodeWeights(floats(2), {1, 16, 1, i8}, std::array{0.0F}));
  EXPECT_FALSE(encodeWeights(floats(9), {1, 16, 1, i4, 32}, std::array{1.0F}));
  EXPECT_FALSE(encodeWeights(Tensor::of<int8_t>({1, 3}, {8, -8, 1}), {1, 16, 4, i4, 32}));
}

TEST(WeightEncoding, AnInfiniteWeightIsFoundInAnyEncoding) {
  const Extents shape{1, 1};
  const auto isFinite = [&](float weight, const WeightLayout& layout, float scale) {
    const Tensor weights = Tensor::of<float>(shape, {weight});
    return areFinite(shape, layout, encodeWeights(weights, layout, {&scale, 1})->view().bytes());
  };
  EXPECT_TRUE(isFinite(65504, {1, 16, 1, f16}, 1));
  EXPECT_FALSE(isFinite(INFINITY, {1, 16, 1, f16}, 1));
  EXPECT_TRUE(isFinite(2, {1, 16, 1, i8}, 1));
  EXPECT_FALSE(isFinite(0, {1, 16, 1, i8}, 1e37F));
  EXPECT_FALSE(areFinite(shape, {}, Tensor::of<float>(shape, {NAN}).view().bytes()));
}

}  // namespace
}  // namespace quench::ops
