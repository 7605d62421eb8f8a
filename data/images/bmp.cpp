#include <algorithm>
#include <climits>
#include <memory>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
#include <stb_image.h>

#include "data/images/codecs.h"

namespace quench::data {
namespace {

/// stb reads zeros past the end of a file without complaint, so this notices for it.
struct Stream {
  std::string_view unread;
  bool exhausted = false;

  static int read(void* self, char* buffer, int wanted) {
    Stream& stream = *static_cast<Stream*>(self);
    const size_t count = stream.unread.copy(buffer, wanted);
    stream.unread.remove_prefix(count);
    stream.exhausted |= count == 0;
    return static_cast<int>(count);
  }
  static void skip(void* self, int count) {
    std::string_view& unread = static_cast<Stream*>(self)->unread;
    unread.remove_prefix(std::min<size_t>(count, unread.size()));
  }
  static int atEnd(void* self) { return static_cast<Stream*>(self)->unread.empty() ? 1 : 0; }
};

constexpr stbi_io_callbacks kCallbacks{Stream::read, Stream::skip, Stream::atEnd};

}  // namespace

Result<Image> decodeBmp(std::string_view bytes) {
  constexpr std::string_view kRefusal = "is a corrupt, compressed or unsupported BMP image";
  constexpr std::string_view kTruncated = "is a truncated BMP image";
  int width = 0;
  int height = 0;
  Stream stream{bytes};
  QUENCH_REQUIRE(stbi_info_from_callbacks(&kCallbacks, &stream, &width, &height, nullptr) != 0,
                 kRefusal);
  // A negative height means that the top row comes first.
  const int64_t rows = std::abs(int64_t{height});
  QUENCH_REQUIRE(width * rows / CHAR_BIT <= std::ssize(bytes), kTruncated);
  QUENCH_ASSIGN(Image image, Image::filled(width, rows, 3));

  stream = {bytes};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_callbacks(&kCallbacks, &stream, &width, &height, nullptr, 3), stbi_image_free);
  QUENCH_REQUIRE(pixels, kRefusal);
  QUENCH_REQUIRE(!stream.exhausted, kTruncated);
  std::copy_n(pixels.get(), image.pixels.size(), image.pixels.begin());
  return image;
}

}  // namespace quench::data
