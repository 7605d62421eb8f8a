#include "kernels/tuned/winograd_weights.h"

namespace quench::kernels::tuned {
namespace {

using enum ops::Algorithm;

int64_t outputsOf(ops::Algorithm algorithm) { return algorithm == winograd_2x2 ? 2 : 4; }
int64_t pointsOf(ops::Algorithm algorithm) { return algorithm == winograd_2x2 ? 16 : 36; }

/// Estimates of the cycles that each algorithm takes. The constants were measured on Ice Lake.
class Costs {
 public:
  Costs(const Site& site, const PackedWeights& weights)
      : site_(site),
        weights_(weights),
        isInteger_(ops::rescaleOf(site.node.op) != nullptr),
        result_(site.resultExtents()),
        tapLines_(weights.blocks() * weights.tapLines()) {}

  double ofDirect() const {
    const int64_t pixels = ops::elementCount(result_) / result_.back();
    const Arithmetic arithmetic = chooseArithmetic(site_, weights_, pixels);
    return std::max(9.0 * pixels * tapLines_ * perLine(arithmetic),
                    static_cast<double>(weights_.totalBytes()) / kFarBytesPerCycle);
  }

  double of(ops::Algorithm algorithm) const {
    // What a byte of transformed weights must save, to repay its memory and the time to load it.
    constexpr double kCyclesPerStoredByte = 0.15;
    const int64_t side = outputsOf(algorithm);
    const int64_t tiles = result_[0] * ceilDiv(result_[1], side) * ceilDiv(result_[2], side);
    if (algorithm == winograd_streamed) {
      return perTile(algorithm) * roundUp(tiles, site_.microkernels.streamedTiles);
    }
    const auto bytes = static_cast<double>(storedBytes(algorithm));
    return std::max(perTile(algorithm) * tiles, bytes / kFarBytesPerCycle) +
           bytes * kCyclesPerStoredByte;
  }

  double perTile(ops::Algorithm algorithm) const {
    const Microkernels& microkernels = site_.microkernels;
    // A vector's trip through a transform and its plane, for each point. Most of it is moving
    // the vector to and from the second-level cache.
    const double cyclesPerPoint = (isInteger_ ? 0.47 : 0.7) * microkernels.lanes;
    // Streaming is bound by its loads, of which it has more than multiplications.
    const double slowdown = algorithm == winograd_streamed ? 2.6 : 1;
    const int64_t vectors =
        ceilDiv(weights_.shape().back(), microkernels.lanes * (isInteger_ ? 2 : 1)) +
        ceilDiv(result_.back(), microkernels.lanes);
    const double line = perLine(isInteger_ ? Arithmetic::words : Arithmetic::floats);
    return pointsOf(algorithm) * (tapLines_ * line * slowdown + vectors * cyclesPerPoint);
  }

  int64_t storedBytes(ops::Algorithm algorithm) const {
    return pointsOf(algorithm) * tapLines_ * kLineBytes * (isInteger_ ? 2 : 1);
  }

 private:
  /// A tile that is one vector wide waits for its loads.
  double perLine(Arithmetic arithmetic) const {
    const bool isNarrow = result_.back() <= site_.microkernels.lanes;
    return cyclesPerLine(site_.microkernels, arithmetic) * (isNarrow ? 1.8 : 1);
  }

  const Site& site_;
  const PackedWeights& weights_;
  bool isInteger_;
  ops::Extents result_;
  /// Of all blocks together.
  int64_t tapLines_;
};

/// The output transform gives 64 times nine times each sum modulo 2^32, or 4 times it for the small
/// tile. So the sum must fit the bits that are left, whatever the inputs.
bool isExact(const Microkernels& microkernels, const PackedWeights& weights,
             ops::Algorithm algorithm) {
  const int64_t limit = (int64_t{1} << (algorithm == winograd_2x2 ? 29 : 25)) / -INT8_MIN;
  constexpr int64_t kMostLines = UINT32_MAX / (kInt8InputBlock * -INT8_MIN);
  return weights.blockLines() <= kMostLines &&
         weights.allBlocks([&](int64_t, const std::byte* block) {
           BlockTotals totals{};
           microkernels.sumMagnitudes({block, weights.blockLines()}, totals.data());
           return std::ranges::max(totals) < limit;
         });
}

bool hasSuitableTypes(const Site& site) {
  if (ops::rescaleOf(site.node.op)) {
    return site.input(0).type.element == ops::ElementType::i8 &&
           site.microkernels.integerWinograd[0].input;
  }
  return site.input(0).type.element == ops::ElementType::f32 && !site.node.fixedOrder;
}

}  // namespace

std::optional<WinogradWeights> WinogradWeights::choose(const Site& site) {
  const ops::Algorithm hint = site.hint.algorithm;
  if ((hint != automatic && hint < winograd_2x2) || !hasSuitableTypes(site) ||
      !hasTunableWeights(site)) {
    return std::nullopt;
  }
  PackedWeights packed(site, 1);
  const Costs costs(site, packed);
  const bool isInteger = ops::rescaleOf(site.node.op) != nullptr;
  const auto isPossible = [&](ops::Algorithm algorithm) {
    if (algorithm == winograd_streamed) {
      return !isInteger && !packed.isEncoded() && site.microkernels.multiplyStreamed;
    }
    return !isInteger || isExact(site.microkernels, packed, algorithm);
  };
  if (hint != automatic && isPossible(hint)) {
    return WinogradWeights(site, std::move(packed), hint);
  }
  // No one op may add more than this to a model's memory, or a tenth of it if the user chose an
  // encoding to save memory.
  const int64_t mostBytes = (int64_t{9} << 19) / (packed.isEncoded() ? 10 : 1);
  ops::Algorithm best = direct;
  double fewest = costs.ofDirect();
  for (const ops::Algorithm algorithm : {winograd_4x4, winograd_2x2, winograd_streamed}) {
    const bool fits = algorithm == winograd_streamed || costs.storedBytes(algorithm) <= mostBytes;
    if (fits && costs.of(algorithm) < fewest && isPossible(algorithm)) {
      best = algorithm;
      fewest = costs.of(algorithm);
    }
  }
  if (best == direct) {
    return std::nullopt;
  }
  return WinogradWeights(site, std::move(packed), best);
}

WinogradWeights::WinogradWeights(const Site& site, PackedWeights packed, ops::Algorithm algorithm)
    : packed_(std::move(packed)),
      outputs_(outputsOf(algorithm)),
      isStreamed_(algorithm == winograd_streamed),
      cyclesPerTile_(static_cast<int64_t>(Costs(site, packed_).perTile(algorithm))) {
  const bool isInteger = ops::rescaleOf(site.node.op) != nullptr;
  const Microkernels& microkernels = site.microkernels;
  transforms_ = &(isInteger ? microkernels.integerWinograd : microkernels.winograd)[outputs_ / 4];
  blockBytes_ = packed_.tapLines() * kLineBytes * (isInteger ? 2 : 1);
  if (isStreamed_) {
    return;
  }
  constexpr int64_t kPanelBlocks = kPanelOutputs / kOutputBlock;
  transformed_ = AlignedBytes(bytes());
  packed_.allBlocks([&](int64_t index, const std::byte* block) {
    const int64_t first = index - index % kPanelBlocks;
    transforms_->weights({block, packed_.tapLines()},
                         {transformed_.as() + (first * points() + index - first) * blockBytes_,
                          std::min(packed_.blocks() - first, kPanelBlocks) * blockBytes_});
    return true;
  });
}

int64_t WinogradWeights::bytes() const {
  return isStreamed_ ? packed_.totalBytes() : points() * packed_.blocks() * blockBytes_;
}

}  // namespace quench::kernels::tuned
