// Resizing two neighbouring axes, which are the last two or the two before the channels.
//
// Interpolation goes along each input row once, into a ring of f32 rows, and then down through the
// ring for each output row. That is the fixed order, and when enlarging, nearly all the work is in
// the second step, on long contiguous rows. Rows of u8 go through the same steps as i8, with their
// top bits flipped on the way in and out.
#include <vector>

#include "kernels/resize_taps.h"
#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {
namespace {

/// Without antialiasing.
constexpr int64_t kLinearTaps = 2;
constexpr int64_t kCubicTaps = 4;
/// Antialiasing has two or four for each time that the axis shrinks.
constexpr int64_t kMaxTaps = 128;

void flipTopBits(const std::byte* from, std::byte* to, int64_t count) {
  std::transform(from, from + count, to, [](std::byte value) { return value ^ std::byte{0x80}; });
}

struct Resizing {
  const ops::Resize* op;
  const ops::Rescale* rescale;
  size_t widthAxis;
  ops::Extents largest;
  /// No position on either axis has more.
  int64_t taps;
  /// A height that is kept at the largest extents takes one row there, but more at any other.
  int64_t leastRingRows;
};

/// The taps of every output position along one axis.
struct TapTable {
  std::vector<WeightedTap> taps;
  int64_t count = 1;

  /// A tap's offset is its input position times `step`.
  void fill(const ops::Resize& op, size_t axis, int64_t input, int64_t output, int64_t step) {
    taps.clear();
    count = 1;
    for (int64_t position = 0; position < output; ++position) {
      if (ResizeTaps::isIdentity(op, axis, input, output)) {
        taps.push_back({position * step, 1});
        continue;
      }
      const ResizeTaps source(op, axis, input, output, position);
      count = source.count();
      for (int64_t tap = 0; tap < count; ++tap) {
        taps.push_back({source.source(tap) * step, source.weight(tap)});
      }
    }
  }
};

class ResizeTask final : public Task {
 public:
  ResizeTask(const Microkernels& microkernels, const Resizing& resizing)
      : microkernels_(microkernels), resizing_(resizing) {
    down_.taps.reserve(resizing.largest[resizing.widthAxis - 1] * resizing.taps);
    across_.taps.reserve(resizing.largest[resizing.widthAxis] * resizing.taps);
  }

  Demand bind(Operands operands, const Team& team) override {
    input_ = &operands[0];
    result_ = &operands[1];
    const size_t axis = resizing_.widthAxis;
    const int64_t inputPitch = input_->strides()[axis] * input_->elementBytes();
    inputHeight_ = input_->shape[axis - 1];
    inputRowBytes_ = input_->strides()[axis - 1] * input_->elementBytes();
    height_ = result_->shape[axis - 1];
    width_ = result_->shape[axis];
    channels_ = axis + 1 < result_->shape.size() ? result_->columns() : 1;
    resultPitch_ = result_->strides()[axis] * result_->elementBytes();
    resultRowBytes_ = result_->strides()[axis - 1] * result_->elementBytes();
    down_.fill(*resizing_.op, axis - 1, inputHeight_, height_, 1);
    const bool isNarrow =
        axis + 1 == resizing_.largest.size() || resizing_.largest.back() < microkernels_.lanes;
    widens_ = isNarrow && input_->elementBytes() == 1 && !isNearest();
    across_.fill(*resizing_.op, axis, input_->shape[axis], width_,
                 inputPitch * (widens_ ? kLaneBytes : 1));
    rows_ = result_->size() / (width_ * channels_);
    const int64_t taps = std::max<int64_t>({2, down_.count, across_.count});
    parts_ = team.partsFor(taps * rows_ * width_ * ceilDiv(channels_, microkernels_.lanes), rows_);
    const int64_t slack = widens_ ? microkernels_.lanes : 0;
    ringRowBytes_ = roundUp((width_ * channels_ + slack) * kLaneBytes, kCacheLine);
    keepsRows_ = ResizeTaps::isIdentity(*resizing_.op, axis, input_->shape[axis], width_) &&
                 inputPitch == channels_ * input_->elementBytes();
    span_ = (input_->shape[axis] - 1) * inputPitch + channels_;
    widenedBytes_ = widens_ ? (span_ + slack) * kLaneBytes : 0;
    const int64_t rowBytes = widenedBytes_ + (isUnsigned() ? span_ : 0);
    const int64_t ringRows = std::max(down_.count, resizing_.leastRingRows);
    return {parts_, isNearest() ? 0 : ringRows * ringRowBytes_ + rowBytes};
  }

  Status run(const Call& call) const override {
    std::array<int64_t, kMaxTaps> ringRows;
    std::fill_n(ringRows.begin(), down_.count, -1);
    std::array<WeightedTap, kMaxTaps> ringTaps;
    const Range rows = shareOf(rows_, call.part, parts_);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const Destination result{call.data[1] + row * resultRowBytes_, resultPitch_};
      for (int64_t index = 0; index < down_.count; ++index) {
        const WeightedTap& tap = down_.taps[row % height_ * down_.count + index];
        const int64_t inputRow = row / height_ * inputHeight_ + tap.offset;
        const std::byte* input = call.data[0] + inputRow * inputRowBytes_;
        const int64_t slot = inputRow % down_.count;
        ringTaps[index] = {slot * ringRowBytes_, tap.weight};
        if (isNearest()) {
          microkernels_.pick(acrossRow(input, channels_ * input_->elementBytes(), result));
        } else if (std::exchange(ringRows[slot], inputRow) != inputRow) {
          fillRing(input, call.scratch, slot);
        }
      }
      if (!isNearest()) {
        finishRow(downRing(call.scratch, ringTaps.data(), result));
      }
    }
    return {};
  }

 private:
  bool isNearest() const { return resizing_.op->interpolation == ops::Interpolation::nearest; }

  bool isUnsigned() const { return input_->element == ops::ElementType::u8; }

  void fillRing(const std::byte* input, std::byte* ring, int64_t slot) const {
    BlendCall row =
        acrossRow(input, channels_, {ring + slot * ringRowBytes_, channels_ * kLaneBytes});
    if (keepsRows_) {
      row.channels *= std::exchange(row.pixels, 1);
    }
    std::byte* widened = ring + down_.count * ringRowBytes_;
    if (isUnsigned()) {
      flipTopBits(input, widened + widenedBytes_, span_);
      row.input.data = widened + widenedBytes_;
      row.zeroPoint = INT8_MIN;
    }
    if (widens_ && !keepsRows_) {
      blendWidened(row, widened);
    } else {
      (input_->elementBytes() == 1 ? microkernels_.blend.i8 : microkernels_.blend.f32)(row);
    }
  }

  /// Loading a few bytes into a vector is slow, so the row becomes floats first. Each pixel then
  /// takes a whole vector, whose surplus lanes the next pixel overwrites.
  void blendWidened(BlendCall row, std::byte* widened) const {
    static constexpr WeightedTap kItself{0, 1};
    BlendCall whole = row;
    whole.taps = &kItself;
    whole.tapCount = whole.pixels = 1;
    whole.channels = span_;
    whole.result.data = widened;
    microkernels_.blend.i8(whole);
    row.input.data = widened;
    row.channels = microkernels_.lanes;
    microkernels_.blend.f32(row);
  }

  void finishRow(BlendCall row) const {
    if (isUnsigned()) {
      row.finish = {true, INT8_MIN, INT8_MIN, INT8_MAX};
    }
    microkernels_.blend.f32(row);
    for (int64_t pixel = 0; isUnsigned() && pixel < row.pixels; ++pixel) {
      std::byte* bytes = row.result.data + pixel * row.result.pitch;
      flipTopBits(bytes, bytes, row.channels);
    }
  }

  BlendCall acrossRow(const std::byte* input, int64_t channels, Destination result) const {
    return {.input = {input, 0},
            .taps = across_.taps.data(),
            .tapCount = across_.count,
            .tapStep = across_.count,
            .pixels = width_,
            .channels = channels,
            .zeroPoint = resizing_.rescale ? resizing_.rescale->inputZeroPoints[0] : 0,
            .scale = 1,
            .result = result,
            .finish = finishOf(nullptr)};
  }

  BlendCall downRing(const std::byte* ring, const WeightedTap* taps, Destination result) const {
    const int64_t joined = resultPitch_ == channels_ * result_->elementBytes() ? width_ : 1;
    return {.input = {ring, channels_ * kLaneBytes},
            .taps = taps,
            .tapCount = down_.count,
            .pixels = width_ / joined,
            .channels = channels_ * joined,
            .scale = resizing_.rescale ? resizing_.rescale->scales[0] : 1,
            .result = result,
            .finish = finishOf(resizing_.rescale)};
  }

  const Microkernels& microkernels_;
  const Resizing& resizing_;
  TapTable down_;
  TapTable across_;
  const Operand* input_ = nullptr;
  const Operand* result_ = nullptr;
  int64_t inputHeight_ = 0;
  int64_t inputRowBytes_ = 0;
  int64_t height_ = 0;
  int64_t width_ = 0;
  int64_t channels_ = 0;
  int64_t resultPitch_ = 0;
  int64_t resultRowBytes_ = 0;
  int64_t ringRowBytes_ = 0;
  /// The width stays, and a row's pixels can be taken as one.
  bool keepsRows_ = false;
  /// Pixels are bytes, and fewer than a vector has lanes.
  bool widens_ = false;
  /// For an input of bytes: from the first of a row to its last.
  int64_t span_ = 0;
  int64_t widenedBytes_ = 0;
  /// Of the result, through all its images.
  int64_t rows_ = 0;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareResize(const Site& site) {
  // The tables grow with the axes, which a file could make far longer than any image's.
  constexpr int64_t kMaxLength = int64_t{1} << 20;
  const auto* op = site.as<ops::Resize>();
  if (!op || op->shape.size() < 2 ||
      (op->antialias && !(ops::isStatic(op->shape) && ops::isStatic(site.input(0).type.shape)))) {
    return nullptr;
  }
  const ops::Extents input = site.inputExtents(0);
  const ops::Extents result = site.resultExtents();
  const auto isIdentity = [&](size_t axis) {
    return site.input(0).type.shape[axis] == site.result().shape[axis] &&
           ResizeTaps::isIdentity(*op, axis, input[axis], result[axis]);
  };
  const size_t last = result.size() - 1;
  const size_t widthAxis = last >= 2 && isIdentity(last) ? last - 1 : last;
  for (size_t axis = 0; axis <= widthAxis; ++axis) {
    if (axis + 1 < widthAxis ? !isIdentity(axis) : result[axis] > kMaxLength) {
      return nullptr;
    }
  }
  const int64_t plainTaps =
      op->interpolation == ops::Interpolation::cubic ? kCubicTaps : kLinearTaps;
  int64_t taps = plainTaps;
  for (size_t axis = widthAxis - 1; op->antialias && axis <= widthAxis; ++axis) {
    taps = std::max(taps, ResizeTaps(*op, axis, input[axis], result[axis], 0).count());
  }
  const Resizing resizing{.op = op,
                          .rescale = ops::rescaleOf(site.node.op),
                          .widthAxis = widthAxis,
                          .largest = result,
                          .taps = taps,
                          .leastRingRows = isIdentity(widthAxis - 1) ? 1 : plainTaps};
  return taps <= kMaxTaps ? makeKernel<ResizeTask>(site, op->kName, resizing) : nullptr;
}

}  // namespace quench::kernels::tuned
