// Recognises a file, decodes it as an image, turns it upright and fits it to a model's input.
#include <zlib.h>

#include "data/files.h"
#include "data/images/codecs.h"
#include "data/images/image_input.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

/// Larger images take the same paths, only for longer.
constexpr int64_t kMostPixelsToFit = 1 << 16;

/// A chunk is its length, its type, its contents, and the checksum of the last two.
void recomputePngChecksums(std::string& file) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kWord = 4;
  for (size_t start = kSignatureBytes; start + 3 * kWord <= file.size();) {
    size_t length = 0;
    for (const uint8_t byte : file.substr(start, kWord)) {
      length = length << 8 | byte;
    }
    const size_t end = start + 3 * kWord + length;
    if (end > file.size()) {
      return;
    }
    const uLong sum =
        crc32(0, reinterpret_cast<const Bytef*>(&file[start + kWord]), kWord + length);
    for (size_t index = 0; index < kWord; ++index) {
      file[end - 1 - index] = static_cast<char>(sum >> 8 * index);
    }
    start = end;
  }
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  std::string file(asText(input));
  if (data::kindOf(file) == data::FileKind::png) {
    recomputePngChecksums(file);
  }
  // The bytes are also tried as EXIF data, which few changes of a whole image would reach.
  require(data::turnUpright(*data::Image::filled(2, 3, 1), file).pixels.size() == 6,
          "turning keeps the pixels");
  const Result<data::Image> image = data::decodeImage(file);
  if (!image.ok()) {
    return false;
  }
  require(std::ssize(image->pixels) == image->width * image->height * image->channels &&
              (image->channels == 1 || image->channels == 3),
          "an image is gray or RGB, and whole");
  if (image->width * image->height <= kMostPixelsToFit) {
    const auto shapes = std::to_array<ops::Extents>({{1, 3, 5, 8},
                                                     {6, 4},
                                                     {1, 2, data::kOpenExtent, 3},
                                                     {data::kOpenExtent, data::kOpenExtent}});
    const data::InputSpec spec{"x", ops::ElementType::f32, shapes[file.size() % shapes.size()]};
    const auto fit = static_cast<ops::ImageFit>(file.size() % enumNames(ops::ImageFit{}).size());
    std::ignore = data::ImageInput::create(spec, {.fit = fit})->load(file);
  }
  return true;
}

}  // namespace quench::testing
