#include <array>
#include <csetjmp>
#include <cstdio>

#include <jpeglib.h>
// This one depends on the configuration that jpeglib.h brings in.
#include <jerror.h>

#include "data/images/codecs.h"

namespace quench::data {
namespace {

constexpr std::string_view kExifPrefix("Exif\0\0", 6);
// Encoders write about ten. Each costs a pass over the image, however few bytes it takes.
constexpr int kMaxScans = 200;

/// libjpeg reports an error by a jump, which would skip destructors. So its calls are made inside
/// `attempt`, by code that owns nothing.
class JpegDecoder {
 public:
  JpegDecoder() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = abandon;
    errors_.emit_message = abandonIfPixelsAreLost;
    progress_.progress_monitor = limitScans;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }

  Result<Image> decode(std::string_view bytes) {
    QUENCH_TRY(attempt([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&info_, TRUE);
    }));
    const int channels = info_.num_components;
    QUENCH_REQUIRE(channels == 1 || channels == 3 || channels == 4, "is a JPEG image with ",
                   channels, " channels, which is neither gray, RGB nor CMYK");
    QUENCH_ASSIGN(Image image, Image::filled(info_.image_width, info_.image_height, channels));
    QUENCH_TRY(attempt([&] {
      jpeg_start_decompress(&info_);
      while (info_.output_scanline < info_.output_height) {
        JSAMPROW row = image.at(info_.output_scanline, 0);
        jpeg_read_scanlines(&info_, &row, 1);
      }
    }));
    if (channels == 4) {
      inksToRgb(image);
    }
    return turnUpright(std::move(image), exif());
  }

 private:
  template <class Calls>
  Status attempt(const Calls& calls) {
    if (setjmp(recovery_) != 0) {
      return fail("is a truncated, corrupt or unsupported JPEG image: ", message_.data());
    }
    calls();
    return {};
  }

  static JpegDecoder& of(j_common_ptr info) {
    return *static_cast<JpegDecoder*>(info->client_data);
  }

  [[noreturn]] static void abandon(j_common_ptr info) {
    info->err->format_message(info, of(info).message_.data());
    std::longjmp(of(info).recovery_, 1);
  }

  /// libjpeg only warns of these, and makes up the missing pixels.
  static void abandonIfPixelsAreLost(j_common_ptr info, int /*level*/) {
    const int code = info->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      abandon(info);
    }
  }

  static void limitScans(j_common_ptr info) {
    JpegDecoder& decoder = of(info);
    if (decoder.info_.input_scan_number > kMaxScans) {
      std::snprintf(decoder.message_.data(), JMSG_LENGTH_MAX, "more than %d scans", kMaxScans);
      std::longjmp(decoder.recovery_, 1);
    }
  }

  /// CMYK files follow Photoshop in storing 255 for no ink.
  static void inksToRgb(Image& image) {
    const int64_t count = image.width * image.height;
    for (int64_t index = 0; index < count; ++index) {
      const int brightness = image.pixels[index * 4 + 3];
      for (int64_t channel = 0; channel < 3; ++channel) {
        image.pixels[index * 3 + channel] =
            (image.pixels[index * 4 + channel] * brightness + 127) / 255;
      }
    }
    image.channels = 3;
    image.pixels.resize(count * 3);
  }

  std::string_view exif() const {
    for (const auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifPrefix)) {
        return data.substr(kExifPrefix.size());
      }
    }
    return {};
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf recovery_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

}  // namespace

Result<Image> decodeJpeg(std::string_view bytes) { return JpegDecoder().decode(bytes); }

}  // namespace quench::data
