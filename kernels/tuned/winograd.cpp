// f32 convolution with a 3x3 window by Winograd's method, for ops that need not keep a fixed order.
//
// A square tile of outputs takes one multiplication for each point of its input square, instead of
// nine for each output: 2.25 or 4 times fewer. Each point is a matrix product of its own, so a
// chunk of tiles is transformed into one plane for each point, multiplied plane by plane, and
// transformed back. The weights grow by the same factor, which is the limit on small maps.
#include "kernels/tuned/epilogue.h"
#include "kernels/tuned/weights.h"

namespace quench::kernels::tuned {
namespace {

/// Products are transformed back this many channels at a time, which is the widest tile.
constexpr int64_t kPanelChannels = 4 * kOutputBlock;
/// A multiple of the rows of every product's tile.
constexpr int64_t kTileUnit = 24;

struct Variant {
  /// The side of a tile of outputs.
  int64_t outputs;
  /// From a row or column of three weights to one for each point.
  float weightTransform[6][3];

  int64_t side() const { return outputs + 2; }
  int64_t points() const { return side() * side(); }
};

constexpr Variant kVariants[] = {
    {2, {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}},
    {4,
     {{1.0F / 4, 0, 0},
      {-1.0F / 6, -1.0F / 6, -1.0F / 6},
      {-1.0F / 6, 1.0F / 6, -1.0F / 6},
      {1.0F / 24, 1.0F / 12, 1.0F / 6},
      {1.0F / 24, -1.0F / 12, 1.0F / 6},
      {0, 0, 1}}},
};

/// The variant with the fewest estimated cycles, or null if that is the direct method.
const Variant* chooseVariant(const ops::Extents& result, int64_t inputs, int64_t lanes) {
  // A vector's trip through a transform and its plane, for each point, as measured on Zen 5.
  constexpr double kCyclesPerPoint = 3;
  // Half the rate at which weights arrive from memory, as they also cost load time and memory.
  constexpr double kBytesPerCycle = 3;
  const auto inputVectors = static_cast<double>(ceilDiv(inputs, lanes));
  const auto outputVectors = static_cast<double>(ceilDiv(result[3], lanes));
  const double weightVectors = inputs * outputVectors;
  const auto cycles = [&](int64_t side, int64_t points, double transformCycles) {
    const auto tiles = result[0] * ceilDiv(result[1], side) * ceilDiv(result[2], side);
    return points * (tiles * (weightVectors / 2 + transformCycles) +
                     weightVectors * lanes * kLaneBytes / kBytesPerCycle);
  };
  const Variant* best = nullptr;
  double fewest = cycles(1, 9, 0);
  for (const Variant& variant : kVariants) {
    const double estimate =
        cycles(variant.outputs, variant.points(), kCyclesPerPoint * (inputVectors + outputVectors));
    if (estimate < fewest) {
      best = &variant;
      fewest = estimate;
    }
  }
  return best;
}

struct Winograd {
  const ops::Window* window;
  const Variant* variant;
  /// As [panel][point][block][input][output % block], in the order in which a chunk reads them.
  AlignedBytes weights;
  ChannelConstants constants;
};

/// Turns the nine taps of one block and input into its points, `pointStep` apart.
void transformTaps(const Variant& variant, const float* taps, int64_t tapStep, float* points,
                   int64_t pointStep) {
  using Lanes = std::array<float, kOutputBlock>;
  const auto mix = [](const float (&factors)[3], const float* first, int64_t step) {
    Lanes mixed;
    for (int64_t lane = 0; lane < kOutputBlock; ++lane) {
      mixed[lane] = factors[0] * first[lane] + factors[1] * first[step + lane] +
                    factors[2] * first[2 * step + lane];
    }
    return mixed;
  };
  for (int64_t y = 0; y < variant.side(); ++y) {
    std::array<float, 3 * kOutputBlock> row;
    for (int64_t x = 0; x < 3; ++x) {
      std::ranges::copy(mix(variant.weightTransform[y], taps + x * tapStep, 3 * tapStep),
                        &row[x * kOutputBlock]);
    }
    for (int64_t x = 0; x < variant.side(); ++x, points += pointStep) {
      std::ranges::copy(mix(variant.weightTransform[x], row.data(), kOutputBlock), points);
    }
  }
}

AlignedBytes transformWeights(const Site& site, const Variant& variant) {
  constexpr int64_t kPanelBlocks = kPanelChannels / kOutputBlock;
  const PackedWeights packed(site, 1);
  const int64_t blocks = ceilDiv(packed.groupOutputs(), kOutputBlock);
  const int64_t tapStep = packed.depth() * kOutputBlock;
  AlignedBytes transformed(variant.points() * blocks * packed.tapBytes());
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t panelStart = block - block % kPanelBlocks;
    const auto* taps = reinterpret_cast<const float*>(packed.data()) + block * 9 * tapStep;
    float* points =
        transformed.as<float>() + (panelStart * variant.points() + block - panelStart) * tapStep;
    for (int64_t at = 0; at < tapStep; at += kOutputBlock) {
      transformTaps(variant, taps + at, tapStep, points + at,
                    std::min(blocks - panelStart, kPanelBlocks) * tapStep);
    }
  }
  return transformed;
}

class WinogradTask final : public Task {
 public:
  WinogradTask(const Microkernels& microkernels, const Winograd& op, Stages stages)
      : microkernels_(microkernels),
        transforms_(microkernels.winograd[op.variant - kVariants]),
        op_(op),
        variant_(*op.variant),
        epilogue_(nullptr, stages) {}

  Demand bind(Operands operands, const Team& team) override {
    input_ = &operands[0];
    result_ = &operands[epilogue_.resultIndex()];
    const auto axes =
        ops::resolveWindow(*op_.window, ops::Ints{3, 3}, input_->shape, result_->shape);
    height_ = axes[1];
    width_ = axes[2];
    epilogue_.bind(operands, variant_.outputs * width_.output, kPanelChannels);
    tilesDown_ = ceilDiv(height_.output, variant_.outputs);
    tilesAcross_ = ceilDiv(width_.output, variant_.outputs);
    tiles_ = result_->shape[0] * tilesDown_ * tilesAcross_;
    const int64_t weights =
        variant_.points() * input_->columns() * roundUp(result_->columns(), kOutputBlock);
    parts_ = team.partsFor(saturatingMultiply(tiles_, weights) / (2 * microkernels_.lanes), tiles_);

    inputs_ = planesOf(input_->columns());
    products_ = planesOf(std::min(result_->columns(), kPanelChannels));
    // Every chunk reads all the weights, so its planes may take half as much room as they do.
    const int64_t tileBytes = inputs_.tileStep + products_.tileStep;
    chunkTiles_ = std::min(roundUp(ceilDiv(weights * kLaneBytes / 2, tileBytes), kTileUnit),
                           ceilDiv(tiles_, parts_));
    chunkTiles_ = std::clamp<int64_t>((team.scratchBytes - epilogue_.scratchBytes()) / tileBytes, 1,
                                      chunkTiles_);
    products_.offset = chunkTiles_ * inputs_.tileStep;
    return {parts_, epilogue_.placeScratchAfter(chunkTiles_ * tileBytes)};
  }

  Status run(const Call& call) const override {
    compute(call, shareOf(tiles_, call.part, parts_));
    return {};
  }

  int64_t bandUnit() const override { return variant_.outputs; }
  void produce(const Call& call, Range rows) const override {
    const int64_t image = rows.begin / height_.output;
    const auto firstTileOf = [&](int64_t row) {
      return (image * tilesDown_ + ceilDiv(row - image * height_.output, variant_.outputs)) *
             tilesAcross_;
    };
    compute(call, {firstTileOf(rows.begin), firstTileOf(rows.end)});
  }

 private:
  void compute(const Call& call, Range share) const {
    for (int64_t first = share.begin; first < share.end; first += chunkTiles_) {
      const Range tiles{first, std::min(first + chunkTiles_, share.end)};
      transformInputs(call, tiles);
      for (int64_t channel = 0; channel < result_->columns(); channel += kPanelChannels) {
        const Range channels{channel, std::min(channel + kPanelChannels, result_->columns())};
        multiplyPlanes(call.scratch, tiles.size(), channels);
        transformProducts(call, tiles, channels);
      }
    }
  }

  /// In scratch.
  struct Planes {
    int64_t offset = 0;
    int64_t planeStep = 0;
    int64_t tileStep = 0;
  };

  /// A tile's points are neighbours, so the transforms, which wait on memory, go through it in
  /// order. An odd number of cache lines between tiles spreads a plane over the cache's sets.
  Planes planesOf(int64_t channels) const {
    const int64_t planeStep = roundUp(channels, kOutputBlock) * kLaneBytes;
    return {0, planeStep, (variant_.points() * planeStep) | kCacheLine};
  }

  /// Describes the square of an image whose corner is at (y, x).
  static WinogradCall squareOf(const Operand& tensor, std::byte* data, int64_t image, int64_t y,
                               int64_t x) {
    const int64_t height = tensor.shape[1];
    const int64_t width = tensor.shape[2];
    const int64_t pitch = tensor.pitch * kLaneBytes;
    return {.image = data,
            .corner = ((image * height + y) * width + x) * pitch,
            .rowStep = width * pitch,
            .pixelStep = pitch,
            .top = -y,
            .bottom = height - y,
            .left = -x,
            .right = width - x,
            .channels = tensor.columns()};
  }

  /// Calls `visit(image, top output row, tiles along that row)`.
  template <class Visitor>
  void forEachTileRow(Range tiles, Visitor visit) const {
    forEachBand(tiles, tilesAcross_, tilesAcross_, [&](int64_t row, Range across) {
      visit(row / tilesDown_, row % tilesDown_ * variant_.outputs, across);
    });
  }

  void transformInputs(const Call& call, Range tiles) const {
    std::byte* planes = call.scratch;
    forEachTileRow(tiles, [&](int64_t image, int64_t y, Range across) {
      for (int64_t tile = across.begin; tile < across.end; ++tile, planes += inputs_.tileStep) {
        WinogradCall square = squareOf(*input_, call.data[0], image, y - height_.padBefore,
                                       tile * variant_.outputs - width_.padBefore);
        square.planes = planes;
        square.planeStep = inputs_.planeStep;
        transforms_.input(square);
      }
    });
  }

  void multiplyPlanes(std::byte* scratch, int64_t tiles, Range channels) const {
    alignas(kCacheLine) static constexpr std::byte kNoBias[kPanelChannels * kLaneBytes] = {};
    const int64_t depth = input_->columns();
    const Tap everything{0, 0};
    ProductCall product{
        .input = {scratch, inputs_.tileStep, kSaturated},
        .pixels = tiles,
        .taps = &everything,
        .tapCount = 1,
        .depth = depth,
        .weights = op_.weights.as() + channels.begin * variant_.points() * depth * kLaneBytes,
        .blockBytes = depth * kOutputBlock * kLaneBytes,
        .channels = roundUp(channels.size(), microkernels_.lanes),
        .terms = {kNoBias},
        .result = {scratch + products_.offset, products_.tileStep},
        .finish = finishOf(nullptr)};
    for (int64_t point = 0; point < variant_.points(); ++point) {
      microkernels_.multiply.f32(product);
      product.input.address += inputs_.planeStep;
      product.weights += ceilDiv(channels.size(), kOutputBlock) * product.blockBytes;
      product.result.data += products_.planeStep;
    }
  }

  void transformProducts(const Call& call, Range tiles, Range channels) const {
    const int64_t side = variant_.outputs;
    std::byte* planes = call.scratch + products_.offset;
    forEachTileRow(tiles, [&](int64_t image, int64_t y, Range across) {
      const int64_t top = (image * height_.output + y) * width_.output;
      const Destination strip = epilogue_.tileAt(call, top, channels.begin);
      for (int64_t tile = across.begin; tile < across.end; ++tile, planes += products_.tileStep) {
        WinogradCall square = squareOf(*result_, strip.data, image, y, tile * side);
        square.corner = tile * side * strip.pitch;
        square.rowStep = width_.output * strip.pitch;
        square.pixelStep = strip.pitch;
        square.channels = channels.size();
        square.planes = planes;
        square.planeStep = products_.planeStep;
        square.bias = op_.constants.from(channels.begin).bias;
        square.finish = epilogue_.finish();
        transforms_.output(square);
      }
      const int64_t pixels = std::min(across.end * side, width_.output) - across.begin * side;
      for (int64_t row = 0; row < std::min(side, height_.output - y); ++row) {
        const int64_t first = row * width_.output + across.begin * side;
        epilogue_.apply(call, {strip.data + first * strip.pitch, strip.pitch},
                        {top + first, top + first + pixels}, channels);
      }
    });
  }

  const Microkernels& microkernels_;
  const WinogradTransforms& transforms_;
  const Winograd& op_;
  const Variant& variant_;
  Epilogue epilogue_;
  const Operand* input_ = nullptr;
  const Operand* result_ = nullptr;
  ops::WindowAxis height_;
  ops::WindowAxis width_;
  int64_t tilesDown_ = 0;
  int64_t tilesAcross_ = 0;
  int64_t tiles_ = 0;
  int64_t chunkTiles_ = 0;
  Planes inputs_;
  Planes products_;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareWinograd(const Site& site) {
  const auto* conv = site.as<ops::Conv>();
  const ops::Ints unit{1, 1};
  if (!conv || site.node.fixedOrder || conv->rescale || conv->groups != 1 ||
      conv->window.strides != unit || conv->window.dilations != unit || !hasTunableWeights(site)) {
    return nullptr;
  }
  const ops::Extents weights = site.inputExtents(1);
  const Variant* variant =
      weights[1] == 3 && weights[2] == 3
          ? chooseVariant(site.resultExtents(), weights[3], site.microkernels.lanes)
          : nullptr;
  if (!variant) {
    return nullptr;
  }
  return makeKernel<WinogradTask>(
      site, text("winograd ", variant->outputs, 'x', variant->outputs),
      Winograd{&conv->window, variant, transformWeights(site, *variant), {site, 1}});
}

}  // namespace quench::kernels::tuned
