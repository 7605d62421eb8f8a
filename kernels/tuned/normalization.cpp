// Softmax and the norms. Along the last axis they go a tile of whole rows at a time, which the ops
// of a fused group then take while it is in cache.
#include "kernels/interleaved_sum.h"
#include "kernels/tuned/epilogue.h"
#include "kernels/tuned/loop_nest.h"

namespace quench::kernels::tuned {
namespace {

/// For a vector of exponentials with its three passes of loads, and for a norm's passes.
constexpr int64_t kSoftmaxCycles = 12;
constexpr int64_t kNormCycles = 6;
/// The most rows that a microkernel takes side by side.
constexpr int64_t kRowsTogether = 4;

class RowTask final : public Task {
 public:
  RowTask(const Microkernels& microkernels, const ops::Node* node, Stages stages)
      : microkernels_(microkernels),
        norm_(std::get_if<ops::Norm>(&node->op)),
        epilogue_(node->inputs.size(), stages) {}

  Demand bind(Operands operands, const Team& team) override {
    const Operand& input = operands[0];
    rows_ = input.rows();
    columns_ = input.columns();
    pitch_ = input.pitchBytes();
    const int64_t rowBytes = columns_ * kLaneBytes;
    tileRows_ = std::min(roundUp(ceilDiv(kTileBytes / 2, rowBytes), kRowsTogether), rows_);
    epilogue_.bind(operands, tileRows_, columns_);
    const int64_t cycles = norm_ ? kNormCycles : kSoftmaxCycles;
    parts_ = team.partsFor(input.size() * cycles / microkernels_.lanes, rows_);
    const bool transposes = !norm_ && !isInterleaved(columns_);
    return {parts_, epilogue_.placeScratchAfter(transposes ? tileRows_ * rowBytes : 0)};
  }

  Status run(const Call& call) const override {
    forEachBand(shareOf(rows_, call.part, parts_), rows_, tileRows_, [&](int64_t, Range rows) {
      const Source input{call.data[0] + rows.begin * pitch_, pitch_};
      const Destination tile = epilogue_.tileAt(call, rows.begin, 0);
      if (norm_) {
        microkernels_.norm({.input = input,
                            .result = tile,
                            .rows = rows.size(),
                            .columns = columns_,
                            .scales = call.data[1],
                            .biases = call.data[2],
                            .epsilon = norm_->epsilon,
                            .subtractsMean = norm_->kind == ops::NormKind::layer});
      } else if (isInterleaved(columns_)) {
        microkernels_.softmaxOfRows({input, tile, rows.size(), columns_});
      } else {
        softmaxOfShortRows(input, tile, rows.size(), call.scratch);
      }
      epilogue_.apply(call, tile, rows, {0, columns_});
    });
    return {};
  }

 private:
  /// Transposing gives each row a lane, which fills the vectors even for two classes.
  void softmaxOfShortRows(Source input, Destination result, int64_t rows, std::byte* lanes) const {
    const int64_t pitch = rows * kLaneBytes;
    microkernels_.copy(
        {{input.data, kLaneBytes}, input.pitch, {lanes, pitch}, columns_, rows, kLaneBytes});
    microkernels_.softmaxOfColumns({{lanes, pitch}, {lanes, pitch}, columns_, rows});
    microkernels_.copy({{lanes, kLaneBytes}, pitch, result, rows, columns_, kLaneBytes});
  }

  const Microkernels& microkernels_;
  /// Null for a softmax.
  const ops::Norm* norm_;
  Epilogue epilogue_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t pitch_ = 0;
  int64_t tileRows_ = 0;
  int parts_ = 1;
};

/// Softmax along another axis, with a lane for each line.
class ColumnTask final : public Task {
 public:
  ColumnTask(const Microkernels& microkernels, const ops::Softmax* op)
      : microkernels_(microkernels), axis_(op->axis) {}

  Demand bind(Operands operands, const Team& team) override {
    const Operand& result = operands[1];
    Loops loops = loopsOver(result, operands[0], operands[0], result.shape.size());
    line_ = take(loops, axis_);
    nest_ = {simplify(loops)};
    constexpr Offsets kAdjacent{kLaneBytes, kLaneBytes, kLaneBytes};
    if (!nest_.outer.empty() && nest_.outer.back().steps == kAdjacent) {
      nest_.columns = take(nest_.outer, nest_.outer.size() - 1);
    }
    parts_ = team.partsFor(result.size() * kSoftmaxCycles / microkernels_.lanes,
                           result.size() / line_.count);
    return {parts_};
  }

  Status run(const Call& call) const override {
    nest_.forEachMatrix(call.part, parts_, [&](const Offsets& at, int64_t, int64_t lines) {
      microkernels_.softmaxOfColumns({{call.data[0] + at[1], line_.steps[1]},
                                      {call.data[1] + at[0], line_.steps[0]},
                                      line_.count,
                                      lines});
    });
    return {};
  }

 private:
  const Microkernels& microkernels_;
  int64_t axis_;
  Loop line_;
  /// Over the lines. Its rows are not used.
  LoopNest nest_;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareNormalization(const Site& site) {
  const auto* softmax = site.as<ops::Softmax>();
  if (softmax && softmax->axis + 1 < std::ssize(site.result().shape)) {
    return makeKernel<ColumnTask>(site, softmax->kName, softmax);
  }
  return softmax || site.as<ops::Norm>()
             ? makeKernel<RowTask>(site, ops::nameOf(site.node.op), &site.node)
             : nullptr;
}

}  // namespace quench::kernels::tuned
