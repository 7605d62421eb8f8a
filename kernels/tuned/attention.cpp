// Attention, for a band of one head's queries at a time. The band's scores stay in the first-level
// cache from the first product, through the exponentials, to the second, so no others ever exist.
// Whole rows of scores keep the fixed order, which a running maximum would not.
#include <cstring>

#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {
namespace {

/// Whole tiles of the products, and whole groups of four rows for the exponentials.
constexpr int64_t kBandUnit = 2 * kSmallTileRows;
/// A longer band would use a panel of keys more often, but that is already eight times.
constexpr int64_t kMaxBandRows = 8 * kSmallTileRows;
constexpr int64_t kPanelPitch = kSmallPanelColumns * kLaneBytes;
constexpr int64_t kFactorBytes = roundUp(kMaxBandRows * kLaneBytes, kCacheLine);
constexpr float kNoMask = 0;

class AttentionTask final : public Task {
 public:
  AttentionTask(const Microkernels& microkernels, const ops::Node* node)
      : microkernels_(microkernels),
        scale_(std::get<ops::Attention>(node->op).scale),
        resultIndex_(node->inputs.size()) {}

  Demand bind(Operands operands, const Team& team) override {
    const ops::Extents& query = operands[0].shape;
    const ops::Extents& value = operands[2].shape;
    queries_ = query[1];
    heads_ = query[2];
    depth_ = query[3];
    keys_ = value[1];
    sharing_ = heads_ / value[2];
    width_ = value[3];
    rows_ = operands[0].rows();
    for (size_t index = 0; index <= resultIndex_; ++index) {
      steps_[index] = operands[index].steps();
    }

    // Copying the values brings their rows together, which pays once several tiles read them.
    packsValues_ = queries_ * sharing_ > kSmallTileRows || width_ % kOutputBlock != 0;
    valuePitch_ = roundUp(width_, kOutputBlock) * kLaneBytes;
    scorePitch_ = roundUp(keys_, kOutputBlock) * kLaneBytes;
    bandRows_ = std::clamp(roundUp(kTileBytes / scorePitch_, kBandUnit), kBandUnit, kMaxBandRows);
    valueOffset_ = kFactorBytes + ceilDiv(keys_, kSmallPanelColumns) * panelBytes();
    scoreOffset_ = valueOffset_ + keys_ * valuePitch_;
    const int64_t products = saturatingMultiply(rows_, keys_ * (depth_ + width_));
    parts_ = team.partsFor(products / microkernels_.lanes, ceilDiv(rows_, kSmallTileRows));
    return {parts_, scoreOffset_ + bandRows_ * scorePitch_};
  }

  Status run(const Call& call) const override {
    int64_t packed = -1;
    Source values{};
    forEachBand(shareOf(rows_, call.part, parts_, kSmallTileRows), queries_, bandRows_,
                [&](int64_t matrix, Range band) {
                  const int64_t batch = matrix / heads_;
                  const int64_t head = matrix % heads_;
                  if (std::exchange(packed, matrix / sharing_) != matrix / sharing_) {
                    packKeys(rowsOf(call, 1, batch, 0, head / sharing_), call.scratch);
                    values = packValues(rowsOf(call, 2, batch, 0, head / sharing_), call.scratch);
                  }
                  attend(call, batch, head, band, values);
                });
    return {};
  }

 private:
  static constexpr size_t kMaskIndex = 3;

  int64_t panelBytes() const { return depth_ * kPanelPitch; }

  /// One head's rows of an operand other than the mask, from `position` on.
  Destination rowsOf(const Call& call, size_t operand, int64_t batch, int64_t position,
                     int64_t head) const {
    const ops::Ints& steps = steps_[operand];
    return {call.data[operand] + batch * steps[0] + position * steps[1] + head * steps[2],
            steps[1]};
  }

  /// Padding is zeroed here and below, since stale bytes could be subnormals, which are slow.
  void packKeys(Destination keys, std::byte* scratch) const {
    std::byte* panel = scratch + kFactorBytes;
    for (int64_t key = 0; key < keys_; key += kSmallPanelColumns, panel += panelBytes()) {
      const int64_t count = std::min(keys_ - key, kSmallPanelColumns);
      if (count % kOutputBlock != 0) {
        std::memset(panel, 0, panelBytes());
      }
      microkernels_.copy({{keys.data + key * keys.pitch, kLaneBytes},
                          keys.pitch,
                          {panel, kPanelPitch},
                          depth_,
                          count,
                          kLaneBytes});
    }
  }

  Source packValues(Destination values, std::byte* scratch) const {
    if (!packsValues_) {
      return {values.data, values.pitch};
    }
    std::byte* packed = scratch + valueOffset_;
    if (width_ % kOutputBlock != 0) {
      std::memset(packed, 0, keys_ * valuePitch_);
    }
    microkernels_.copy({{values.data, values.pitch},
                        kLaneBytes,
                        {packed, valuePitch_},
                        keys_,
                        width_,
                        kLaneBytes});
    return {packed, valuePitch_};
  }

  void attend(const Call& call, int64_t batch, int64_t head, Range band, Source values) const {
    const Destination queries = rowsOf(call, 0, batch, band.begin, head);
    const Destination scores{call.scratch + scoreOffset_, scorePitch_};
    microkernels_.multiplySmall({.left = {queries.data, queries.pitch},
                                 .right = {call.scratch + kFactorBytes, kPanelPitch},
                                 .panelStep = panelBytes(),
                                 .rows = band.size(),
                                 .depth = depth_,
                                 .columns = keys_,
                                 .result = scores});

    ScoreCall scoring{.scores = scores,
                      .rows = band.size(),
                      .columns = keys_,
                      .scale = scale_,
                      .mask = {reinterpret_cast<const std::byte*>(&kNoMask), 0},
                      .maskRepeats = true,
                      .factors = reinterpret_cast<float*>(call.scratch)};
    if (resultIndex_ > kMaskIndex) {
      const ops::Ints& steps = steps_[kMaskIndex];
      scoring.mask = {
          call.data[kMaskIndex] + batch * steps[0] + head * steps[1] + band.begin * steps[2],
          steps[2]};
      scoring.maskRepeats = steps[3] == 0;
    }
    microkernels_.exponentiateScores(scoring);

    microkernels_.multiplySmall({.left = {scores.data, scores.pitch},
                                 .right = values,
                                 .panelStep = kPanelPitch,
                                 .rows = band.size(),
                                 .depth = keys_,
                                 .columns = width_,
                                 .factors = scoring.factors,
                                 .result = rowsOf(call, resultIndex_, batch, band.begin, head)});
  }

  const Microkernels& microkernels_;
  float scale_;
  size_t resultIndex_;
  std::array<ops::Ints, kMaskIndex + 2> steps_;
  int64_t queries_ = 0;
  int64_t keys_ = 0;
  int64_t heads_ = 0;
  /// The query's heads for each of the key's.
  int64_t sharing_ = 1;
  /// The length of a query or key, and of a value.
  int64_t depth_ = 0;
  int64_t width_ = 0;
  /// The queries of all heads and batches.
  int64_t rows_ = 0;
  int64_t bandRows_ = 0;
  bool packsValues_ = false;
  /// Scratch holds each row's factor, one head's keys and values, and one band's scores.
  int64_t valueOffset_ = 0;
  int64_t valuePitch_ = 0;
  int64_t scoreOffset_ = 0;
  int64_t scorePitch_ = 0;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareAttention(const Site& site) {
  const auto* op = site.as<ops::Attention>();
  return op ? makeKernel<AttentionTask>(site, op->kName, &site.node) : nullptr;
}

}  // namespace quench::kernels::tuned
