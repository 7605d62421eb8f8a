// Direct convolution, and `linear` as its simplest case.
//
// Output rows are produced in bands, whose input is staged if it has padding or is i8. A band is
// cut into chunks of pixels, and a chunk gets all its channels and its epilogue before the next
// begins. Every chunk reads all the weights, so chunks grow with the weights.
#include "kernels/tuned/epilogue.h"
#include "kernels/tuned/staging.h"
#include "kernels/tuned/weights.h"

namespace quench::kernels::tuned {
namespace {

/// A multiple of the rows of every tile.
constexpr int64_t kPixelUnit = 24;

struct Convolution {
  /// Null for `linear`.
  const ops::Window* window;
  const ops::Rescale* rescale;
  PackedWeights weights;
  ChannelConstants constants;
};

/// Where every pixel meets only itself, the image is taken as one column of all the pixels.
ops::WindowGeometry geometryOf(const ops::Window* window, const ops::Extents& weights,
                               const ops::Extents& input, const ops::Extents& result) {
  ops::WindowGeometry axes;
  if (window) {
    axes = ops::resolveWindow(*window, ops::spatialAxes(weights), input, result);
  }
  const auto isPointwise = [](const ops::WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.padBefore == 0 && axis.padAfter == 0;
  };
  if (std::ranges::all_of(axes, isPointwise)) {
    const int64_t pixels = ops::elementCount(result) / result.back();
    return {{{}, {pixels, pixels}, {}}};
  }
  return axes;
}

class ConvolutionTask final : public Task {
 public:
  ConvolutionTask(const Microkernels& microkernels, const Convolution& op, Stages stages)
      : microkernels_(microkernels), op_(op), epilogue_(op.rescale, stages) {
    taps_.reserve(op.weights.taps());
  }

  Demand bind(Operands operands, const Team& team) override {
    const Operand& input = operands[0];
    const Operand& result = operands[epilogue_.resultIndex()];
    const auto axes = geometryOf(op_.window, op_.weights.shape(), input.shape, result.shape);
    height_ = axes[1];
    width_ = axes[2];
    rows_ = result.rows() / width_.output;
    rowsPerImageRow_ = result.shape.size() == kImageRank ? result.shape[2] / width_.output : 0;
    const auto paddedHeight = PaddedAxis::of(height_);
    const auto paddedWidth = PaddedAxis::of(width_);
    stager_ = {microkernels_, op_.rescale, input, paddedHeight, paddedWidth};
    isStaged_ = op_.rescale || paddedHeight.hasPadding() || paddedWidth.hasPadding();
    pixelBytes_ = isStaged_ ? stager_.pixelBytes() : input.pitchBytes();
    rowBytes_ = paddedWidth.padded * pixelBytes_;
    groupBytes_ = op_.weights.shape().back() * stagedBytes(microkernels_, input.element);
    resultElementBytes_ = result.elementBytes();
    multiply_ = forInput(microkernels_.multiply, input.element);
    product_ = {.finish = epilogue_.finish()};
    listTaps(input.element);
    divide(input, result, team);
    const int64_t tilePixels = std::min(chunkPixels_, bandRows_ * width_.output);
    epilogue_.bind(operands, tilePixels, result.columns());
    const auto scratchFor = [&](int64_t rows) {
      return epilogue_.placeScratchAfter(stager_.scratchBytes(inputRowsOf({0, rows}).size()));
    };
    if (!isStaged_) {
      // A smaller image may reach padding that this one does not.
      return {parts_, mayPad() ? scratchFor(1) : epilogue_.placeScratchAfter(0)};
    }
    while (bandRows_ > 1 && scratchFor(bandRows_) > team.scratchBytes) {
      bandRows_ /= 2;
    }
    return {parts_, scratchFor(bandRows_)};
  }

  Status run(const Call& call) const override {
    const int64_t outputs = op_.weights.groupOutputs();
    if (byChannels_) {
      compute(call, {0, rows_}, shareOf(outputs, call.part, parts_, kOutputBlock));
    } else {
      compute(call, shareOf(rows_, call.part, parts_), {0, outputs});
    }
    return {};
  }

  int64_t bandUnit() const override { return 1; }
  void produce(const Call& call, Range rows) const override {
    compute(call, {rows.begin * rowsPerImageRow_, rows.end * rowsPerImageRow_},
            {0, op_.weights.groupOutputs()});
  }

 private:
  void compute(const Call& call, Range rows, Range channels) const {
    forEachBand(rows, height_.output, bandRows_, [&](int64_t image, Range band) {
      const std::byte* input = call.scratch;
      if (isStaged_) {
        stager_.stage(call.data[0], image, inputRowsOf(band), call.scratch);
      } else {
        input = call.data[0] + (image * height_.input + inputRowsOf(band).begin) * rowBytes_;
      }
      const int64_t firstPixel = (image * height_.output + band.begin) * width_.output;
      const int64_t pixels = band.size() * width_.output;
      for (int64_t pixel = 0; pixel < pixels; pixel += chunkPixels_) {
        const Range chunk{firstPixel + pixel, firstPixel + std::min(pixel + chunkPixels_, pixels)};
        produceChunk(call, walkFrom(input, pixel), chunk, channels);
      }
    });
  }

  bool mayPad() const {
    return op_.window && (op_.window->padding != ops::Padding::given || height_.padAfter > 0 ||
                          width_.padAfter > 0);
  }

  /// Counted from the top of the padding.
  Range inputRowsOf(Range band) const {
    return {band.begin * height_.stride,
            height_.source(band.end - 1, height_.size - 1) + height_.padBefore + 1};
  }

  /// Where a window's row is unbroken in both inputs and weights, it is one long tap. That keeps
  /// the inner loop busy even with very few channels.
  void listTaps(ops::ElementType element) {
    const PackedWeights& weights = op_.weights;
    const int64_t block = element == ops::ElementType::i8 ? kInt8InputBlock : 1;
    const int64_t runBytes = weights.depth() * block * stagedBytes(microkernels_, element);
    const int64_t rowTaps = weights.joinsRows() ? 1 : width_.size;
    const int64_t joined = width_.dilation * pixelBytes_ == runBytes ? rowTaps : 1;
    taps_.clear();
    for (int64_t y = 0; y < height_.size; ++y) {
      for (int64_t x = 0; x < rowTaps; x += joined) {
        taps_.push_back({y * height_.dilation * rowBytes_ + x * width_.dilation * pixelBytes_,
                         (y * rowTaps + x) * weights.tapBytes()});
      }
    }
    product_.taps = taps_.data();
    product_.tapCount = std::ssize(taps_);
    product_.depth = joined * weights.depth();
  }

  /// Each part reads all of either the weights or the input, so it is the larger that is split.
  void divide(const Operand& input, const Operand& result, const Team& team) {
    const PackedWeights& weights = op_.weights;
    const int64_t cycles = saturatingMultiply(result.rows(), weights.cyclesPerPixel(microkernels_));
    const int rowParts = team.partsFor(cycles, rows_);
    const int channelParts =
        weights.groups() == 1 ? team.partsFor(cycles, ceilDiv(result.columns(), kOutputBlock)) : 1;
    const int64_t activationBytes =
        input.size() * input.elementBytes() + result.size() * result.elementBytes();
    byChannels_ = channelParts > rowParts || (channelParts == rowParts && rowParts > 1 &&
                                              weights.totalBytes() > activationBytes);
    parts_ = byChannels_ ? channelParts : rowParts;

    const int64_t chunkBytes = std::clamp(weights.totalBytes(), kTileBytes, kBandBytes);
    const int64_t bytesPerPixel =
        std::max(stager_.pixelBytes(), result.columns() * result.elementBytes());
    chunkPixels_ = roundUp(ceilDiv(chunkBytes, bytesPerPixel), kPixelUnit);
    // Neighbouring bands both stage the rows that they share. Those stay under a third.
    const int64_t sharedRows = inputRowsOf({0, 1}).size() - height_.stride;
    bandRows_ = std::max(ceilDiv(chunkPixels_, width_.output), 2 * sharedRows / height_.stride);
    bandRows_ = isStaged_ ? std::min(bandRows_, height_.output) : height_.output;
  }

  PixelWalk walkFrom(const std::byte* band, int64_t pixel) const {
    const int64_t width = width_.output;
    const int64_t step = width_.stride * pixelBytes_;
    const int64_t rowSkip = height_.stride * rowBytes_ - width * step;
    return {band + pixel * step + pixel / width * rowSkip, step,
            rowSkip == 0 ? kSaturated : width - pixel % width, width, rowSkip};
  }

  /// `channels` are those of each group.
  void produceChunk(const Call& call, const PixelWalk& walk, Range pixels, Range channels) const {
    const PackedWeights& weights = op_.weights;
    const Destination tile = epilogue_.tileAt(call, pixels.begin, channels.begin);
    ProductCall product = product_;
    product.input = walk;
    product.pixels = pixels.size();
    for (int64_t group = 0; group < weights.groups(); ++group) {
      weights.select(group, channels, op_.constants, product);
      product.input.address = walk.address + group * groupBytes_;
      product.result = {tile.data + group * weights.groupOutputs() * resultElementBytes_,
                        tile.pitch};
      multiply_(product);
    }
    epilogue_.apply(call, tile, pixels, byChannels_ ? channels : Range{0, weights.shape()[0]});
  }

  const Microkernels& microkernels_;
  const Convolution& op_;
  Epilogue epilogue_;
  std::vector<Tap> taps_;
  ops::WindowAxis height_;
  ops::WindowAxis width_;
  /// Of the result, through all its images.
  int64_t rows_ = 0;
  /// More than one where the image is taken as a column of pixels.
  int64_t rowsPerImageRow_ = 0;
  Stager stager_;
  bool isStaged_ = false;
  // Of what the products read, be that staged or the input itself.
  int64_t pixelBytes_ = 0;
  int64_t rowBytes_ = 0;
  int64_t groupBytes_ = 0;
  int64_t resultElementBytes_ = 0;
  void (*multiply_)(const ProductCall&) = nullptr;
  ProductCall product_{};
  int parts_ = 1;
  bool byChannels_ = false;
  int64_t bandRows_ = 0;
  int64_t chunkPixels_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> prepareConvolution(const Site& site) {
  const auto* conv = site.as<ops::Conv>();
  if ((!conv && !site.as<ops::Linear>()) || !hasTunableWeights(site)) {
    return nullptr;
  }
  const ops::Window* window = conv ? &conv->window : nullptr;
  const ops::WindowGeometry axes =
      geometryOf(window, site.inputExtents(1), site.inputExtents(0), site.resultExtents());
  if (!isWorthStaging(PaddedAxis::of(axes[1]), PaddedAxis::of(axes[2]))) {
    return nullptr;
  }
  const int64_t groups = conv ? conv->groups : 1;
  const ops::Rescale* rescale = ops::rescaleOf(site.node.op);
  // Staged i8 is dense, so a stem's few channels need not each be padded to a block.
  const bool joinsRows = rescale && groups == 1 && axes[2].size > 1 && axes[2].dilation == 1 &&
                         site.inputExtents(1).back() % kInt8InputBlock != 0;
  Convolution op{window, rescale, {site, groups, joinsRows}, {site, groups}};
  op.weights.discount({0, op.weights.taps()}, stagedZero(site.microkernels, op.rescale),
                      op.constants);
  return makeKernel<ConvolutionTask>(site, ops::nameOf(site.node.op), std::move(op));
}

}  // namespace quench::kernels::tuned
