// The decoder for each image format, and the orientation that a camera records beside the pixels.
#pragma once

#include <string_view>

#include "data/images/image.h"

namespace quench::data {

Result<Image> decodeJpeg(std::string_view bytes);
Result<Image> decodePng(std::string_view bytes);
Result<Image> decodeBmp(std::string_view bytes);

/// `exif` starts at its TIFF header. If it is empty or damaged the image stays as it is.
Image turnUpright(Image image, std::string_view exif);

}  // namespace quench::data
