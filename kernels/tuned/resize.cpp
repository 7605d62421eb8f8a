// Resizing two neighbouring axes, which are the last two or the two before the channels.
//
// Interpolation goes along each input row once, into a ring of f32 rows, and then down through the
// ring for each output row. That is the fixed order, and when enlarging, nearly all the work is in
// the second step, on long contiguous rows.
#include <vector>

#include "kernels/resize_taps.h"
#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {
namespace {

/// Cubic interpolation has this many. Only antialiasing, which the reference takes, has more.
constexpr int64_t kMaxTaps = 4;

struct Resizing {
  const ops::Resize* op;
  const ops::Rescale* rescale;
  size_t widthAxis;
  ops::Extents largest;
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
    down_.taps.reserve(resizing.largest[resizing.widthAxis - 1] * kMaxTaps);
    across_.taps.reserve(resizing.largest[resizing.widthAxis] * kMaxTaps);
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
    across_.fill(*resizing_.op, axis, input_->shape[axis], width_, inputPitch);
    rows_ = result_->size() / (width_ * channels_);
    parts_ = team.partsFor(2 * rows_ * width_ * ceilDiv(channels_, microkernels_.lanes), rows_);
    ringRowBytes_ = roundUp(width_ * channels_ * kLaneBytes, kCacheLine);
    return {parts_, isNearest() ? 0 : down_.count * ringRowBytes_};
  }

  Status run(const Call& call) const override {
    std::array<int64_t, kMaxTaps> ringRows;
    ringRows.fill(-1);
    const Range rows = shareOf(rows_, call.part, parts_);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const Destination result{call.data[1] + row * resultRowBytes_, resultPitch_};
      std::array<WeightedTap, kMaxTaps> ringTaps{};
      for (int64_t index = 0; index < down_.count; ++index) {
        const WeightedTap& tap = down_.taps[row % height_ * down_.count + index];
        const int64_t inputRow = row / height_ * inputHeight_ + tap.offset;
        const std::byte* input = call.data[0] + inputRow * inputRowBytes_;
        const int64_t slot = inputRow % down_.count;
        ringTaps[index] = {slot * ringRowBytes_, tap.weight};
        if (isNearest()) {
          microkernels_.pick(acrossRow(input, channels_ * input_->elementBytes(), result));
        } else if (std::exchange(ringRows[slot], inputRow) != inputRow) {
          const Destination ring{call.scratch + slot * ringRowBytes_, channels_ * kLaneBytes};
          forInput(microkernels_.blend, input_->element)(acrossRow(input, channels_, ring));
        }
      }
      if (!isNearest()) {
        microkernels_.blend.f32(downRing(call.scratch, ringTaps.data(), result));
      }
    }
    return {};
  }

 private:
  bool isNearest() const { return resizing_.op->interpolation == ops::Interpolation::nearest; }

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
  /// Of the result, through all its images.
  int64_t rows_ = 0;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareResize(const Site& site) {
  // The tables grow with the axes, which a file could make far longer than any image's.
  constexpr int64_t kMaxLength = int64_t{1} << 20;
  const auto* op = site.as<ops::Resize>();
  if (!op || op->antialias || op->shape.size() < 2) {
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
  return makeKernel<ResizeTask>(site, op->kName,
                                Resizing{op, ops::rescaleOf(site.node.op), widthAxis, result});
}

}  // namespace quench::kernels::tuned
