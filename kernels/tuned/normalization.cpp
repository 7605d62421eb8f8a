// Softmax and the norms, with one line to each lane. Lines along the last axis are transposed into
// that form, a tile at a time, which fills the vectors even for two classes and keeps the fixed
// order.
#include "kernels/tuned/loop_nest.h"

namespace quench::kernels::tuned {
namespace {

/// For a vector of exponentials with its division and three passes of loads.
constexpr int64_t kCyclesPerVector = 16;

struct Normalization {
  int64_t axis = 0;
  /// Absent for a softmax.
  std::optional<ops::Norm> norm;
};

class NormalizationTask final : public Task {
 public:
  NormalizationTask(const Microkernels& microkernels, const Normalization& op)
      : microkernels_(microkernels), op_(op) {}

  Demand bind(Operands operands, const Team& team) override {
    const Operand& result = operands.back();
    Loops loops = loopsOver(result, operands[0], operands[0], result.shape.size());
    line_ = take(loops, op_.axis);
    nest_ = {simplify(loops)};
    isLast_ = op_.axis + 1 == std::ssize(result.shape);
    constexpr Offsets kAdjacent{kLaneBytes, kLaneBytes, kLaneBytes};
    if (!nest_.outer.empty() && (isLast_ || nest_.outer.back().steps == kAdjacent)) {
      nest_.columns = take(nest_.outer, nest_.outer.size() - 1);
    }
    const int64_t lines = result.size() / line_.count;
    parts_ = team.partsFor(result.size() * kCyclesPerVector / microkernels_.lanes, lines);
    tileLines_ =
        std::min(roundUp(ceilDiv(kTileBytes, line_.count * kLaneBytes), kOutputBlock), lines);
    tileLines_ = std::clamp<int64_t>(team.scratchBytes / (line_.count * kLaneBytes), 1, tileLines_);
    return {parts_, isLast_ ? tileLines_ * line_.count * kLaneBytes : 0};
  }

  Status run(const Call& call) const override {
    nest_.forEachMatrix(call.part, parts_, [&](const Offsets& at, int64_t, int64_t lines) {
      const std::byte* input = call.data[0] + at[1];
      std::byte* result = call.data[op_.norm ? 3 : 1] + at[0];
      if (!isLast_) {
        microkernels_.softmax(
            {{input, line_.steps[1]}, {result, line_.steps[0]}, line_.count, lines});
        return;
      }
      const Offsets& pitches = nest_.columns.steps;
      for (int64_t first = 0; first < lines; first += tileLines_) {
        computeTransposed({input + first * pitches[1], pitches[1]},
                          {result + first * pitches[0], pitches[0]},
                          std::min(lines - first, tileLines_), call);
      }
    });
    return {};
  }

 private:
  void computeTransposed(Source input, Destination result, int64_t lines, const Call& call) const {
    std::byte* tile = call.scratch;
    const int64_t pitch = lines * kLaneBytes;
    const int64_t length = line_.count;
    microkernels_.copy(
        {{input.data, kLaneBytes}, input.pitch, {tile, pitch}, length, lines, kLaneBytes});
    if (op_.norm) {
      microkernels_.norm({{tile, pitch},
                          length,
                          lines,
                          call.data[1],
                          call.data[2],
                          op_.norm->epsilon,
                          op_.norm->kind == ops::NormKind::layer});
    } else {
      microkernels_.softmax({{tile, pitch}, {tile, pitch}, length, lines});
    }
    microkernels_.copy({{tile, kLaneBytes}, pitch, result, lines, length, kLaneBytes});
  }

  const Microkernels& microkernels_;
  const Normalization& op_;
  bool isLast_ = false;
  Loop line_;
  /// Over the lines. Its rows are not used.
  LoopNest nest_;
  int64_t tileLines_ = 0;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareNormalization(const Site& site) {
  if (const auto* norm = site.as<ops::Norm>()) {
    return makeKernel<NormalizationTask>(site, norm->kName,
                                         Normalization{std::ssize(site.result().shape) - 1, *norm});
  }
  const auto* op = site.as<ops::Softmax>();
  return op ? makeKernel<NormalizationTask>(site, op->kName, Normalization{op->axis}) : nullptr;
}

}  // namespace quench::kernels::tuned
