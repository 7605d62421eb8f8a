// Copies bands of an image into scratch in the form that products read: dense, with the padding
// written out, and converted for the arithmetic. The inner loops then have no edges.
#pragma once

#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {

/// How an arithmetic wants an input of some type.
struct StagedForm {
  /// Null if the elements stay as they are.
  void (*convert)(const StagingCall&) = nullptr;
  int64_t elementBytes = kLaneBytes;
  int32_t zeroPoint = 0;
  /// What the zero point becomes.
  int32_t zero = 0;

  static StagedForm of(const Microkernels& microkernels, Arithmetic arithmetic,
                       ops::ElementType input, const ops::Rescale* rescale);
};

/// Fills `bytes` with a value of `elementBytes`, which must be zero if those are more than two.
void fillElements(std::byte* to, int64_t bytes, int64_t elementBytes, int32_t value);

/// One axis of an image, and the span of it that windows touch.
struct PaddedAxis {
  int64_t size = 1;
  int64_t before = 0;
  /// With the padding on both sides.
  int64_t padded = 1;

  static PaddedAxis of(const ops::WindowAxis& axis);
  bool hasPadding() const { return padded > size; }
};

/// False when pads or dilations are so large that padding would swamp the image.
bool isWorthStaging(const PaddedAxis& height, const PaddedAxis& width);

class Stager {
 public:
  Stager() = default;
  Stager(const Microkernels& microkernels, const StagedForm& form, const Operand& input,
         const PaddedAxis& height, const PaddedAxis& width);

  int64_t pixelBytes() const { return pixelBytes_; }
  int64_t rowBytes() const { return width_.padded * pixelBytes_; }
  /// A whole number of cache lines.
  int64_t scratchBytes(int64_t rows) const {
    return roundUp(rows * rowBytes() + kStagingSlack, kCacheLine);
  }

  /// Stages rows of one image of the input. Row 0 is the first of the padding.
  void stage(const std::byte* input, int64_t image, Range rows, std::byte* to) const;

 private:
  void stagePixels(const std::byte* from, int64_t pixels, std::byte* to) const;

  const Microkernels* microkernels_ = nullptr;
  StagedForm form_;
  PaddedAxis height_;
  PaddedAxis width_;
  int64_t channels_ = 0;
  int64_t inputPitch_ = 0;
  int64_t pixelBytes_ = 0;
  bool isDense_ = false;
};

}  // namespace quench::kernels::tuned
