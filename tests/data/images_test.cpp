#include <algorithm>

#include "data/images/image.h"
#include "tests/data/file_test.h"

namespace quench::data {
namespace {

using Images = FileTest;
using ops::ImageFit;

Tensor pixelsOf(const std::filesystem::path& path, const ops::Extents& shape,
                const ops::ImageOptions& options = {}) {
  return inputOf(must(openFor(path, shape, ElementType::u8, options)));
}

Tensor resizedByPillow(std::string_view name) {
  const std::vector<ops::NamedTensor> arrays = must(readNpz(fixture("resized.npz")));
  return std::ranges::find(arrays, name, &ops::NamedTensor::name)->tensor;
}

void expectNear(const Tensor& actual, const Tensor& expected, double largest, double mean) {
  ASSERT_EQ(actual.shape(), expected.shape());
  double sum = 0;
  for (int64_t index = 0; index < actual.size(); ++index) {
    const double error =
        std::abs(ops::elementAsDouble(actual, index) - ops::elementAsDouble(expected, index));
    ASSERT_LE(error, largest) << "at " << index;
    sum += error;
  }
  EXPECT_LE(sum / actual.size(), mean);
}

TEST_F(Images, EveryKindOfFileDecodesAsInPillow) {
  const std::vector<ops::NamedTensor> files = must(readNpz(fixture("decoded.npz")));
  ASSERT_EQ(files.size(), 20U);
  for (const auto& [name, expected] : files) {
    SCOPED_TRACE(name);
    const double tolerance = name.ends_with(".jpg") ? 1 : 0;
    expectNear(pixelsOf(fixture(name), {kOpenExtent, kOpenExtent, 3}), expected, tolerance, 0.1);
  }
}

TEST_F(Images, ContentsCountForMoreThanTheExtension) {
  write("photo.JPEG", must(readFile(fixture("rgb.png"))));
  EXPECT_TRUE(must(openFor(folder, {7, 11})).holdsImages());
  EXPECT_EQ(pixelsOf(folder, {7, 11, 3}), pixelsOf(fixture("rgb.png"), {7, 11, 3}));
}

TEST_F(Images, EveryTruncationThatLosesPixelsIsRefused) {
  for (const char* name : {"rgb.jpg", "progressive.jpg", "rgb.png", "rgb.bmp"}) {
    const std::string bytes = must(readFile(fixture(name)));
    // A JPEG's end marker and the padding of a BMP's last row hold none.
    for (size_t size = 0; size < bytes.size() - 3; ++size) {
      ASSERT_FALSE(decodeImage(bytes.substr(0, size)).ok()) << name << " cut to " << size;
    }
  }
  const std::string photo = must(readFile(fixture("rgb.jpg")));
  EXPECT_THAT(must(openFor(write("cut.jpg", photo.substr(0, photo.size() - 20)), {7, 11})).load(0),
              FailsWith("cut.jpg: is a truncated"));
}

TEST_F(Images, AHugeSizeIsRefusedBeforeDecoding) {
  std::string bytes = must(readFile(fixture("rgb.jpg")));
  bytes.replace(bytes.find("\xff\xc0") + 5, 4, "\xf0\xf0\xf0\xf0");
  EXPECT_THAT(decodeImage(bytes), FailsWith("61680x61680 is beyond the limit"));
}

TEST_F(Images, ResizingIsCloseToPillows) {
  for (const auto& [name, fit] : {std::pair{"shrunk", ImageFit::stretch},
                                  {"widened", ImageFit::stretch},
                                  {"crop", ImageFit::crop},
                                  {"letterbox", ImageFit::letterbox}}) {
    SCOPED_TRACE(name);
    const Tensor expected = resizedByPillow(name);
    expectNear(pixelsOf(fixture("wide.png"), expected.shape(), {.fit = fit}), expected, 8, 0.5);
  }
}

TEST_F(Images, AFlatColorStaysFlatAtEverySize) {
  for (int64_t from = 1; from < 50; ++from) {
    for (int64_t to = 1; to < 50; ++to) {
      const Image flat = must(Image::filled(from, 50 - from, 1, 200));
      ASSERT_THAT(must(fitImage(flat, to, to, ImageFit::stretch)).pixels, ::testing::Each(200))
          << from << " to " << to;
    }
  }
}

TEST_F(Images, GrayIsPillowsLumaInEveryLayout) {
  for (const ops::Extents& shape :
       {ops::Extents{40, 60}, {1, 40, 60}, {1, 1, 40, 60}, {1, 40, 60, 1}}) {
    Tensor expected = resizedByPillow("gray");
    expected.reshape(shape);
    EXPECT_EQ(pixelsOf(fixture("wide.png"), shape), expected) << text(shape);
  }
}

TEST_F(Images, MeanAndDeviationFollowTheColorOrder) {
  const Tensor rgb = pixelsOf(fixture("rgb.png"), {1, 7, 11, 3});
  const ops::ImageOptions options{{10, 20, 30}, {2, 4, 8}, ops::ColorOrder::bgr};
  for (const ElementType element : {ElementType::f32, ElementType::f16}) {
    const Tensor planes =
        inputOf(must(openFor(fixture("rgb.png"), {1, 3, 7, 11}, element, options)));
    for (int64_t index = 0; index < planes.size(); ++index) {
      const int64_t channel = index / 77;
      const float pixel = rgb.as<uint8_t>()[index % 77 * 3 + 2 - channel];
      ASSERT_EQ(ops::elementAsDouble(planes, index),
                (pixel - options.mean[channel]) / options.deviation[channel]);
    }
  }
}

TEST_F(Images, OpenExtentsFollowTheImage) {
  const auto path = fixture("wide.png");
  EXPECT_THAT(pixelsOf(path, {-1, 3, -1, -1}).shape(), ElementsAre(1, 3, 40, 60));
  EXPECT_THAT(pixelsOf(path, {1, 3, 20, -1}).shape(), ElementsAre(1, 3, 20, 30));
}

TEST_F(Images, InputsAndOptionsThatCannotWorkAreRefused) {
  const auto path = fixture("rgb.png");
  EXPECT_THAT(openFor(path, {4, 3, 8, 8}), FailsWith("takes a batch of 4"));
  EXPECT_THAT(openFor(path, {1, 784}), FailsWith("not shaped like one image"));
  EXPECT_THAT(openFor(path, {1, 12, 8, 8}), FailsWith("not shaped like one image"));
  EXPECT_THAT(openFor(path, {8, 8}, ElementType::f32, {{1, 2, 3}}), FailsWith("give one value"));
  EXPECT_THAT(openFor(path, {8, 8}, ElementType::f32, {{0}, {0}}), FailsWith("not finite"));
  EXPECT_THAT(openFor(path, {8, 8}, ElementType::u8, {{0}, {255}}),
              FailsWith("--mean 0 and --std 255 do not suit input 'x' (u8[8, 8])"));
}

}  // namespace
}  // namespace quench::data
