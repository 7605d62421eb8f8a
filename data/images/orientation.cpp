#include <algorithm>

#include "data/images/codecs.h"

namespace quench::data {
namespace {

constexpr uint32_t kOrientationTag = 0x0112;
constexpr size_t kEntryBytes = 12;

/// EXIF's code from 1 (upright) to 8, or 0 if there is none.
uint32_t orientationOf(std::string_view exif) {
  const bool bigEndian = exif.starts_with("MM");
  const auto number = [&](size_t offset, size_t width) {
    uint32_t value = 0;
    for (size_t index = 0; index < width && offset + width <= exif.size(); ++index) {
      const size_t position = offset + (bigEndian ? index : width - 1 - index);
      value = value << 8 | static_cast<uint8_t>(exif[position]);
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) == kOrientationTag) {
      return number(entry + 8, 2);
    }
  }
  return 0;
}

}  // namespace

Image turnUpright(Image image, std::string_view exif) {
  const uint32_t code = orientationOf(exif);
  if (code < 2 || code > 8) {
    return image;
  }
  // Each code mirrors the stored image along some of its axes, and from 5 on then transposes it.
  const bool mirrorColumns = code == 2 || code == 3 || code == 7 || code == 8;
  const bool mirrorRows = code == 3 || code == 4 || code == 6 || code == 7;
  const bool transpose = code >= 5;
  Image upright = image;
  if (transpose) {
    std::swap(upright.width, upright.height);
  }
  for (int64_t row = 0; row < image.height; ++row) {
    const int64_t newRow = mirrorRows ? image.height - 1 - row : row;
    for (int64_t column = 0; column < image.width; ++column) {
      const int64_t newColumn = mirrorColumns ? image.width - 1 - column : column;
      std::copy_n(image.at(row, column), image.channels,
                  transpose ? upright.at(newColumn, newRow) : upright.at(newRow, newColumn));
    }
  }
  return upright;
}

}  // namespace quench::data
