#include "data/images/image.h"

#include "base/integers.h"
#include "data/files.h"
#include "data/images/codecs.h"

namespace quench::data {

Result<Image> Image::filled(int64_t width, int64_t height, int64_t channels, uint8_t value) {
  QUENCH_REQUIRE(width > 0 && height > 0, "an image of ", width, "x", height, " has no pixels");
  QUENCH_REQUIRE(saturatingMultiply(width, height) <= kMaxPixels, "an image of ", width, "x",
                 height, " is beyond the limit of ", kMaxPixels, " pixels");
  return Image{width, height, channels, std::vector<uint8_t>(width * height * channels, value)};
}

Result<Image> decodeImage(std::string_view bytes) {
  switch (kindOf(bytes)) {
    case FileKind::jpeg:
      return decodeJpeg(bytes);
    case FileKind::png:
      return decodePng(bytes);
    case FileKind::bmp:
      return decodeBmp(bytes);
    default:
      return fail(describeMismatch(bytes, "a JPEG, PNG or BMP image"));
  }
}

Image toGray(Image image) {
  if (image.channels == 1) {
    return image;
  }
  // The luma weights of ITU-R BT.601, in units of 2^-16.
  constexpr int kRed = 19595;
  constexpr int kGreen = 38470;
  constexpr int kBlue = 7471;
  const int64_t count = image.width * image.height;
  for (int64_t index = 0; index < count; ++index) {
    const uint8_t* rgb = &image.pixels[index * 3];
    image.pixels[index] = (rgb[0] * kRed + rgb[1] * kGreen + rgb[2] * kBlue + (1 << 15)) >> 16;
  }
  image.channels = 1;
  image.pixels.resize(count);
  return image;
}

}  // namespace quench::data
