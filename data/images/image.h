// Decoded pictures, and the steps that bring one to the size and colours that a model takes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "ops/image_options.h"

namespace quench::data {

/// Above the largest phone cameras in their usual modes.
inline constexpr int64_t kMaxPixels = int64_t{1} << 27;

/// Eight-bit gray or RGB pixels, row by row from the top.
struct Image {
  int64_t width = 0;
  int64_t height = 0;
  int64_t channels = 0;
  std::vector<uint8_t> pixels;

  /// Refuses a size beyond kMaxPixels.
  static Result<Image> filled(int64_t width, int64_t height, int64_t channels, uint8_t value = 0);

  uint8_t* at(int64_t row, int64_t column) { return &pixels[(row * width + column) * channels]; }
  const uint8_t* at(int64_t row, int64_t column) const {
    return &pixels[(row * width + column) * channels];
  }
};

/// Decodes a JPEG, PNG or BMP file and turns it upright. Alpha is dropped, and colour profiles and
/// gamma are ignored, as training pipelines do.
Result<Image> decodeImage(std::string_view bytes);

Image toGray(Image image);

/// Resizes with an antialiased bilinear filter. An image of the right size is returned as it is.
Result<Image> fitImage(Image image, int64_t width, int64_t height, ops::ImageFit fit);

}  // namespace quench::data
