// Depthwise convolution. f32 is read in place. For i8, several input rows are stacked into the
// lanes of one staged row, and a small ring keeps each stack for the later output rows that use it.
#include <cstring>

#include "kernels/tuned/epilogue.h"
#include "kernels/tuned/staging.h"
#include "kernels/tuned/weights.h"

namespace quench::kernels::tuned {
namespace {

struct Depthwise {
  const ops::Window* window;
  const ops::Rescale* rescale;
  ops::Extents shape;
  /// How many rows of the window share a lane, and how many such stacks it has.
  int64_t stackRows;
  int64_t stacks;
  /// Lanes as [stack][column][channel], with the channels padded to whole blocks.
  AlignedBytes weights;
  int64_t tapBytes;
  ChannelConstants constants;
};

Depthwise pack(const Site& site, const ops::Conv& conv) {
  const ops::Rescale* rescale = ops::rescaleOf(site.node.op);
  const ops::Extents shape = site.inputExtents(1);
  const int64_t width = shape[shape.size() - 2];
  const int64_t height = ops::elementCount(ops::spatialAxes(shape)) / width;
  const int64_t stackRows = rescale ? site.microkernels.dotDepth : 1;
  const int64_t stacks = ceilDiv(height, stackRows);
  const int64_t tapLanes = roundUp(shape[0], kOutputBlock);
  Depthwise op{&conv.window,
               rescale,
               shape,
               stackRows,
               stacks,
               AlignedBytes(stacks * width * tapLanes * kLaneBytes),
               tapLanes * kLaneBytes,
               {site, 1}};
  const AlignedBytes plain = unpackWeights(site);
  const int32_t zero = stagedZero(site.microkernels, rescale);
  for (int64_t channel = 0, index = 0; channel < shape[0]; ++channel) {
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x, ++index) {
        const int64_t lane = (y / stackRows * width + x) * tapLanes + channel;
        const int64_t slot = lane * stackRows + y % stackRows;
        if (!rescale) {
          op.weights.as<float>()[slot] = plain.as<float>()[index];
        } else if (stackRows == kLaneBytes) {
          op.weights.as<int8_t>()[slot] = plain.as<int8_t>()[index];
          op.constants.discount(channel, zero, plain.as<int8_t>()[index]);
        } else {
          op.weights.as<int16_t>()[slot] = plain.as<int8_t>()[index];
        }
      }
    }
  }
  return op;
}

class DepthwiseTask final : public Task {
 public:
  DepthwiseTask(const Microkernels& microkernels, const Depthwise& op, Stages stages)
      : microkernels_(microkernels), op_(op), epilogue_(op.rescale, stages) {}

  Demand bind(Operands operands, const Team& team) override {
    const Operand& input = operands[0];
    const Operand& result = operands[epilogue_.resultIndex()];
    const ops::WindowGeometry axes =
        ops::resolveWindow(*op_.window, ops::spatialAxes(op_.shape), input.shape, result.shape);
    height_ = axes[1];
    width_ = axes[2];
    channels_ = input.columns();
    inputPitch_ = input.pitchBytes();
    rows_ = result.shape[0] * height_.output;
    epilogue_.bind(operands, width_.output, channels_);
    // A cycle for every two multiplications, and about four to load, convert and store.
    const int64_t vectors = result.rows() * ceilDiv(channels_, microkernels_.lanes);
    parts_ = team.partsFor(saturatingMultiply(vectors, op_.stacks * width_.size / 2 + 4), rows_);

    slots_ = op_.rescale ? (op_.stacks - 1) * op_.stackRows + 1 : 0;
    slotBytes_ = roundUp(width_.input * channels_ * kLaneBytes + kStagingSlack, kCacheLine);
    paddingRowBytes_ = op_.rescale ? (width_.input - 1) * inputPitch_ + channels_ : 0;
    const int64_t listBytes = op_.stacks * sizeof(std::byte*) + slots_ * sizeof(int64_t);
    return {parts_,
            epilogue_.placeScratchAfter(slots_ * slotBytes_ + listBytes + paddingRowBytes_)};
  }

  Status run(const Call& call) const override {
    produce(call, shareOf(rows_, call.part, parts_));
    return {};
  }

  int64_t bandUnit() const override { return 1; }
  void produce(const Call& call, Range rows) const override {
    const Scratch scratch = carve(call.scratch);
    if (op_.rescale) {
      std::memset(scratch.paddingRow, op_.rescale->inputZeroPoints[0], paddingRowBytes_);
    }
    // Under dilation it is rows that far apart which share inputs, so those run one after another.
    const int64_t skip = height_.stride == 1 ? height_.dilation : 1;
    forEachBand(rows, height_.output, height_.output, [&](int64_t image, Range band) {
      const std::byte* input = call.data[0] + image * height_.input * rowBytes();
      const int64_t end =
          std::min(height_.source(band.end - 1, height_.size - 1) + 1, height_.input);
      std::fill_n(scratch.slotRows, slots_, kSaturated);
      for (int64_t first = band.begin; first < std::min(band.begin + skip, band.end); ++first) {
        for (int64_t y = first; y < band.end; y += skip) {
          const Range stacks =
              op_.rescale ? stageRows(input, y, end, scratch) : findRows(input, y, scratch);
          produceRow(call, scratch, stacks, (image * height_.output + y) * width_.output);
        }
      }
    });
  }

 private:
  struct Scratch {
    std::byte* slots;
    /// The first input row of the stack in each slot.
    int64_t* slotRows;
    /// What the next output row reads.
    const std::byte** rows;
    std::byte* paddingRow;
  };

  Scratch carve(std::byte* memory) const {
    auto* slotRows = reinterpret_cast<int64_t*>(memory + slots_ * slotBytes_);
    auto* rows = reinterpret_cast<const std::byte**>(slotRows + slots_);
    return {memory, slotRows, rows, reinterpret_cast<std::byte*>(rows + op_.stacks)};
  }

  int64_t rowBytes() const { return width_.input * inputPitch_; }

  /// These two list the rows that output row `y` reads, and say which of the window's they are.
  Range findRows(const std::byte* image, int64_t y, const Scratch& scratch) const {
    const Range taps = tapsWithin(height_, y, 0, height_.input);
    for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
      scratch.rows[tap - taps.begin] = image + height_.source(y, tap) * rowBytes();
    }
    return taps;
  }

  /// The band needs no input row from `end` on.
  Range stageRows(const std::byte* image, int64_t y, int64_t end, const Scratch& scratch) const {
    const bool isDense = inputPitch_ == channels_;
    for (int64_t stack = 0; stack < op_.stacks; ++stack) {
      const int64_t top = height_.source(y, stack * op_.stackRows);
      const int64_t slot = slots_ == 1 ? 0 : floorMod(floorDiv(top, height_.dilation), slots_);
      StagingCall staging{.pitch = inputPitch_,
                          .rows = isDense ? 1 : width_.input,
                          .columns = isDense ? width_.input * channels_ : channels_,
                          .zeroPoint = op_.rescale->inputZeroPoints[0],
                          .result = scratch.slots + slot * slotBytes_};
      scratch.rows[stack] = staging.result;
      if (std::exchange(scratch.slotRows[slot], top) == top) {
        continue;
      }
      for (int64_t index = 0; index < op_.stackRows; ++index) {
        // A row beyond the window meets only zero weights, so one that is in cache stands in.
        const int64_t row = top + std::min(index, height_.size - 1) * height_.dilation;
        staging.inputs[index] =
            row >= 0 && row < end ? image + row * rowBytes() : scratch.paddingRow;
      }
      microkernels_.stageStacked(staging);
    }
    return {0, op_.stacks};
  }

  /// At stride one, a dilated row is that many interleaved rows with no dilation.
  void produceRow(const Call& call, const Scratch& scratch, Range stacks,
                  int64_t firstPixel) const {
    const int64_t phases = width_.stride == 1 ? width_.dilation : 1;
    const int64_t pitch = op_.rescale ? channels_ * kLaneBytes : inputPitch_;
    const uint32_t padding = stagedZero(microkernels_, op_.rescale) * 0x01010101U;
    const Destination tile = epilogue_.tileAt(call, firstPixel, 0);
    for (int64_t phase = 0; phase < std::min(phases, width_.output); ++phase) {
      const int64_t start = phase - width_.padBefore;
      const int64_t firstInput = floorMod(start, phases);
      (op_.rescale ? microkernels_.depthwise.i8 : microkernels_.depthwise.f32)({
          .rows = scratch.rows,
          .rowCount = stacks.size(),
          .inputOffset = firstInput * pitch,
          .inputPitch = phases * pitch,
          .inputWidth = ceilDiv(width_.input - firstInput, phases),
          .padding = static_cast<int32_t>(padding),
          .kernelWidth = width_.size,
          .stride = width_.stride,
          .dilation = width_.dilation / phases,
          .padBefore = -floorDiv(start, phases),
          .weights = {op_.weights.as() + stacks.begin * width_.size * op_.tapBytes, op_.tapBytes},
          .pixels = ceilDiv(width_.output - phase, phases),
          .channels = channels_,
          .terms = op_.constants.from(0),
          .result = {tile.data + phase * tile.pitch, phases * tile.pitch},
          .finish = epilogue_.finish(),
      });
    }
    epilogue_.apply(call, tile, {firstPixel, firstPixel + width_.output}, {0, channels_});
  }

  const Microkernels& microkernels_;
  const Depthwise& op_;
  Epilogue epilogue_;
  ops::WindowAxis height_;
  ops::WindowAxis width_;
  int64_t channels_ = 0;
  int64_t inputPitch_ = 0;
  /// Of the result, through all its images.
  int64_t rows_ = 0;
  int64_t slots_ = 0;
  int64_t slotBytes_ = 0;
  int64_t paddingRowBytes_ = 0;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareDepthwise(const Site& site) {
  const auto* conv = site.as<ops::Conv>();
  if (!conv || site.inputExtents(1).front() != conv->groups || site.inputExtents(1).back() != 1 ||
      !hasTunableWeights(site)) {
    return nullptr;
  }
  const ops::Extents weights = site.inputExtents(1);
  const ops::WindowGeometry axes = ops::resolveWindow(conv->window, ops::spatialAxes(weights),
                                                      site.inputExtents(0), site.resultExtents());
  if (!isWorthStaging(PaddedAxis::of(axes[1]), PaddedAxis::of(axes[2]))) {
    return nullptr;
  }
  return makeKernel<DepthwiseTask>(site, "depthwise", pack(site, *conv));
}

}  // namespace quench::kernels::tuned
