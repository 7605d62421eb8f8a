#include <algorithm>
#include <csetjmp>

#include <png.h>

#include "data/images/codecs.h"

namespace quench::data {
namespace {

/// libpng reports an error by a jump, so its calls are made inside `attempt` by code that owns
/// nothing.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, abandon, ignoreWarning)),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Result<Image> decode() {
    QUENCH_REQUIRE(info_ != nullptr, "libpng could not be started");
    int passes = 0;
    QUENCH_TRY(attempt([&] {
      png_set_read_fn(png_, this, supply);
      png_read_info(png_, info_);
      png_set_expand(png_);
      png_set_scale_16(png_);
      png_set_strip_alpha(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    }));
    QUENCH_ASSIGN(Image image,
                  Image::filled(png_get_image_width(png_, info_), png_get_image_height(png_, info_),
                                png_get_channels(png_, info_)));
    QUENCH_TRY(attempt([&] {
      for (int64_t row = 0; row < passes * image.height; ++row) {
        png_read_row(png_, image.at(row % image.height, 0), nullptr);
      }
      png_read_end(png_, info_);
    }));
    png_uint_32 exifBytes = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &exifBytes, &exif);
    return turnUpright(std::move(image), {reinterpret_cast<const char*>(exif), exifBytes});
  }

 private:
  template <class Calls>
  Status attempt(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      return fail("is a truncated or corrupt PNG image: ", message_);
    }
    calls();
    return {};
  }

  [[noreturn]] static void abandon(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  /// Warnings are about chunks that hold no pixels.
  static void ignoreWarning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void supply(png_structp png, png_bytep buffer, size_t count) {
    std::string_view& unread = static_cast<PngDecoder*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) {
      png_error(png, "the file ends early");
    }
    std::copy_n(unread.begin(), count, buffer);
    unread.remove_prefix(count);
  }

  std::string_view unread_;
  std::string message_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Result<Image> decodePng(std::string_view bytes) { return PngDecoder(bytes).decode(); }

}  // namespace quench::data
