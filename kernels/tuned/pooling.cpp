// Pooling, and reductions over neighbouring axes, which are pooling with one large window.
#include "kernels/interleaved_sum.h"
#include "kernels/tuned/loop_nest.h"

namespace quench::kernels::tuned {
namespace {

/// What the two ops share: how a window's elements become a result.
struct Reduction {
  ops::ReduceKind kind;
  const ops::Rescale* rescale;

  auto functionIn(const Microkernels& microkernels, ops::ElementType input) const {
    if (input == ops::ElementType::i16) {
      return microkernels.maximumOfI16;
    }
    return forInput(kind == ops::ReduceKind::max ? microkernels.maximum : microkernels.sum, input);
  }

  /// A call with the arithmetic filled in, for windows in which `count` elements count.
  PoolCall callFor(int64_t count) const {
    const auto divisor =
        static_cast<float>(kind == ops::ReduceKind::mean ? std::max<int64_t>(count, 1) : 1);
    return {.zeroPoint = rescale ? rescale->inputZeroPoints[0] : 0,
            .factor = rescale ? rescale->scales[0] / divisor : divisor,
            .finish = finishOf(rescale)};
  }

  bool suits(ops::ElementType input) const {
    using enum ops::ReduceKind;
    if (kind == max) {
      return isF32OrI8(input) || input == ops::ElementType::i16;
    }
    return (kind == sum || kind == mean) &&
           input == (rescale ? ops::ElementType::i8 : ops::ElementType::f32);
  }
};

struct Pooling {
  Reduction reduction;
  const ops::Pool* op;
  int64_t mostRuns;
};

class PoolTask final : public Task {
 public:
  PoolTask(const Microkernels& microkernels, const Pooling& pooling)
      : microkernels_(microkernels), pooling_(pooling) {
    runs_.reserve(pooling.mostRuns);
  }

  Demand bind(Operands operands, const Team& team) override {
    input_ = &operands[0];
    result_ = &operands[1];
    const ops::Pool& op = *pooling_.op;
    const auto axes = ops::resolveWindow(op.window, op.size, input_->shape, result_->shape);
    height_ = axes[1];
    width_ = axes[2];
    runs_.clear();
    for (int64_t x = 0; x < width_.output; ++x) {
      const Run next = clip(width_, x);
      if (!runs_.empty() && runs_.back().continuesInto(next)) {
        ++runs_.back().length;
      } else {
        runs_.push_back(next);
      }
    }
    rows_ = result_->shape[0] * height_.output;
    const int64_t vectors = result_->rows() * ceilDiv(result_->columns(), microkernels_.lanes);
    // A maximum has no order, so a large window goes down once for each column, and then across.
    const int64_t whole = height_.size * width_.size;
    const int64_t separate = height_.size * width_.stride + width_.size + kSeparationLoads;
    isSeparate_ = op.kind == ops::PoolKind::max && separate < whole;
    parts_ = team.partsFor(saturatingMultiply(vectors, isSeparate_ ? separate : whole), rows_);
    return {parts_, isSeparate_ ? width_.input * channelBytes() : 0};
  }

  Status run(const Call& call) const override {
    produce(call, shareOf(rows_, call.part, parts_));
    return {};
  }

  int64_t bandUnit() const override { return 1; }

  void produce(const Call& call, Range rows) const override {
    const auto reduce = pooling_.reduction.functionIn(microkernels_, input_->element);
    const int64_t resultPitch = result_->pitchBytes();
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const Run down = clip(height_, row % height_.output);
      const int64_t inputRow = row / height_.output * height_.input + down.firstInput;
      const int64_t rowBytes = width_.input * input_->pitchBytes();
      const int64_t rowStep = saturatingMultiply(height_.dilation, rowBytes);
      Source input{call.data[0] + inputRow * rowBytes, input_->pitchBytes()};
      if (isSeparate_) {
        reduce({.input = input,
                .rows = 1,
                .columns = down.taps.size(),
                .columnStep = rowStep,
                .pixels = width_.input,
                .channels = input_->columns(),
                .result = {call.scratch, channelBytes()}});
        input = {call.scratch, channelBytes()};
      }
      const int64_t pitch = input.pitch;
      for (const Run& across : runs_) {
        PoolCall pool = pooling_.reduction.callFor(down.counted * across.counted);
        pool.input = {input.data + across.firstInput * pitch,
                      across.taps.size() > 0 ? width_.stride * pitch : 0};
        pool.rows = isSeparate_ ? 1 : down.taps.size();
        pool.rowStep = rowStep;
        pool.columns = across.taps.size();
        pool.columnStep = width_.dilation * pitch;
        pool.pixels = across.length;
        pool.channels = result_->columns();
        pool.result = {call.data[1] + (row * width_.output + across.first) * resultPitch,
                       resultPitch};
        reduce(pool);
      }
    }
  }

 private:
  /// What the row between the two passes costs, in loads for each result.
  static constexpr int64_t kSeparationLoads = 6;

  /// Consecutive windows along an axis that the input's edges cut alike.
  struct Run {
    int64_t first;
    int64_t length;
    Range taps;
    int64_t firstInput;
    /// The taps that count towards an average.
    int64_t counted;

    bool continuesInto(const Run& next) const {
      return taps.begin == next.taps.begin && taps.end == next.taps.end && counted == next.counted;
    }
  };

  int64_t channelBytes() const { return input_->columns() * input_->elementBytes(); }

  Run clip(const ops::WindowAxis& axis, int64_t position) const {
    const Range taps = tapsWithin(axis, position, 0, axis.input);
    const Range counted = pooling_.op->countPadding ? tapsWithin(axis, position, -axis.padBefore,
                                                                 axis.input + axis.padAfter)
                                                    : taps;
    return {position, 1, taps, taps.size() > 0 ? axis.source(position, taps.begin) : 0,
            counted.size()};
  }

  const Microkernels& microkernels_;
  const Pooling& pooling_;
  const Operand* input_ = nullptr;
  const Operand* result_ = nullptr;
  ops::WindowAxis height_;
  ops::WindowAxis width_;
  std::vector<Run> runs_;
  /// Of the result, through all its images.
  int64_t rows_ = 0;
  bool isSeparate_ = false;
  int parts_ = 1;
};

struct AxisReduction {
  Reduction reduction;
  Range axes;
};

class ReduceTask final : public Task {
 public:
  ReduceTask(const Microkernels& microkernels, const AxisReduction& op)
      : microkernels_(microkernels), op_(op) {}

  Demand bind(Operands operands, const Team& team) override {
    const Operand& input = operands[0];
    const Operand& result = operands[1];
    const auto countOf = [&](int64_t begin, int64_t end) {
      return ops::elementCount(std::span(input.shape).subspan(begin, end - begin));
    };
    // The reduced axes are whole rows of the input, and perhaps the columns of those as well.
    const int64_t last = std::ssize(input.shape) - 1;
    const int64_t end = std::min(op_.axes.end, last);
    const int64_t rows = countOf(op_.axes.begin, end);
    const int64_t columns = op_.axes.end > last ? input.columns() : 1;
    const int64_t between = countOf(end, last);
    reduce_ = op_.reduction.functionIn(microkernels_, input.element);
    int64_t lanes = std::min(result.columns(), microkernels_.lanes);
    if (input.element == ops::ElementType::f32 && isInterleaved(columns)) {
      const bool isMaximum = op_.reduction.kind == ops::ReduceKind::max;
      reduce_ = isMaximum ? microkernels_.maximumOfRows : microkernels_.sumOfRows;
      lanes = microkernels_.lanes;
    }
    pool_ = op_.reduction.callFor(rows * columns);
    pool_.rows = rows;
    pool_.rowStep = between * input.pitchBytes();
    pool_.columns = columns;
    pool_.columnStep = input.elementBytes();
    if (columns == 1) {
      std::swap(pool_.rows, pool_.columns);
      std::swap(pool_.rowStep, pool_.columnStep);
    }
    nest_ = {simplify({{countOf(0, op_.axes.begin),
                        {between * result.pitchBytes(), rows * between * input.pitchBytes()}},
                       {between, {result.pitchBytes(), input.pitchBytes()}}}),
             {},
             {result.columns(), {result.elementBytes(), input.elementBytes()}}};
    if (!nest_.outer.empty()) {
      nest_.rows = take(nest_.outer, nest_.outer.size() - 1);
    }
    parts_ = team.partsFor(input.size() / lanes, result.size());
    return {parts_};
  }

  Status run(const Call& call) const override {
    nest_.forEachMatrix(call.part, parts_, [&](const Offsets& at, int64_t rows, int64_t columns) {
      PoolCall pool = pool_;
      pool.input = {call.data[0] + at[1], nest_.rows.steps[1]};
      pool.result = {call.data[1] + at[0], nest_.rows.steps[0]};
      pool.pixels = rows;
      pool.channels = columns;
      reduce_(pool);
    });
    return {};
  }

 private:
  const Microkernels& microkernels_;
  const AxisReduction& op_;
  void (*reduce_)(const PoolCall&) = nullptr;
  PoolCall pool_{};
  LoopNest nest_;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> preparePool(const Site& site) {
  const auto* op = site.as<ops::Pool>();
  if (!op || op->size.size() > 2) {
    return nullptr;
  }
  const Reduction reduction{
      op->kind == ops::PoolKind::max ? ops::ReduceKind::max : ops::ReduceKind::mean,
      ops::rescaleOf(site.node.op)};
  if (!reduction.suits(site.input(0).type.element)) {
    return nullptr;
  }
  // Moving along a row, each end of the taps and of the counted taps passes each tap at most once.
  const int64_t mostRuns = std::min(4 * op->size.back() + 1, site.resultExtents()[op->size.size()]);
  return makeKernel<PoolTask>(site, op->kName, Pooling{reduction, op, mostRuns});
}

std::unique_ptr<Kernel> prepareReduce(const Site& site) {
  const auto* op = site.as<ops::Reduce>();
  if (!op || op->axes.empty()) {
    return nullptr;
  }
  const AxisReduction prepared{{op->kind, ops::rescaleOf(site.node.op)},
                               {op->axes.front(), op->axes.back() + 1}};
  for (int64_t axis = prepared.axes.begin; axis < prepared.axes.end; ++axis) {
    // An axis of size one between the reduced ones may as well be reduced too.
    if (site.result().shape[axis] != 1) {
      return nullptr;
    }
  }
  if (!prepared.reduction.suits(site.input(0).type.element)) {
    return nullptr;
  }
  return makeKernel<ReduceTask>(site, op->kName, prepared);
}

}  // namespace quench::kernels::tuned
