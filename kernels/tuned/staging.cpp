#include "kernels/tuned/staging.h"

#include <cstring>

namespace quench::kernels::tuned {

int64_t stagedBytes(const Microkernels& microkernels, ops::ElementType element) {
  return element == ops::ElementType::i8 ? kLaneBytes / microkernels.dotDepth : kLaneBytes;
}

int32_t stagedZero(const Microkernels& microkernels, const ops::Rescale* rescale) {
  const bool isUnsigned = rescale && stagedBytes(microkernels, ops::ElementType::i8) == 1;
  return isUnsigned ? rescale->inputZeroPoints[0] - INT8_MIN : 0;
}

PaddedAxis PaddedAxis::of(const ops::WindowAxis& axis) {
  const int64_t end = std::max(axis.source(axis.output - 1, axis.size - 1) + 1, axis.input);
  return {axis.input, axis.padBefore, axis.padBefore + end};
}

bool isWorthStaging(const PaddedAxis& height, const PaddedAxis& width) {
  // Generous for real models: a dilation of 36 on a 33 by 33 map grows it tenfold.
  constexpr int64_t kGrowth = 16;
  constexpr int64_t kAnyImagePixels = int64_t{1} << 14;
  return saturatingMultiply(height.padded, width.padded) <=
         kGrowth * height.size * width.size + kAnyImagePixels;
}

Stager::Stager(const Microkernels& microkernels, const ops::Rescale* rescale, const Operand& input,
               const PaddedAxis& height, const PaddedAxis& width)
    : microkernels_(&microkernels),
      rescale_(rescale),
      height_(height),
      width_(width),
      channels_(input.columns()),
      inputPitch_(input.pitchBytes()),
      pixelBytes_(channels_ * stagedBytes(microkernels, input.element)),
      isDense_(input.isDense()) {}

void Stager::stagePixels(const std::byte* from, int64_t pixels, std::byte* to) const {
  const int64_t rows = isDense_ ? 1 : pixels;
  const int64_t columns = isDense_ ? pixels * channels_ : channels_;
  if (rescale_) {
    microkernels_->stage({{from}, inputPitch_, rows, columns, rescale_->inputZeroPoints[0], to});
  } else {
    microkernels_->copy(
        {{from, inputPitch_}, kLaneBytes, {to, pixelBytes_}, rows, columns, kLaneBytes});
  }
}

void Stager::stage(const std::byte* input, int64_t image, Range rows, std::byte* to) const {
  const int zero = stagedZero(*microkernels_, rescale_);
  const int64_t first = std::max(rows.begin, height_.before);
  const int64_t end = std::min(rows.end, height_.before + height_.size);
  // Without padding between them, all the rows are one run of pixels.
  const int64_t joined = width_.hasPadding() ? 1 : end - first;
  std::byte* written = to;
  for (int64_t row = first; row < end; row += joined) {
    std::byte* start = to + (row - rows.begin) * rowBytes() + width_.before * pixelBytes_;
    std::memset(written, zero, start - written);
    const int64_t inputRow = image * height_.size + row - height_.before;
    stagePixels(input + inputRow * width_.size * inputPitch_, joined * width_.size, start);
    written = start + joined * width_.size * pixelBytes_;
  }
  std::memset(written, zero, to + rows.size() * rowBytes() - written);
}

}  // namespace quench::kernels::tuned
