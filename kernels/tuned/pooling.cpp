// Pooling, and reductions over neighbouring axes, which are pooling with one large window.
#include "kernels/tuned/loop_nest.h"

namespace quench::kernels::tuned {
namespace {

/// What the two ops share: how a window's elements become a result.
struct Reduction {
  ops::ReduceKind kind;
  const ops::Rescale* rescale;

  auto functionIn(const Microkernels& microkernels, ops::ElementType input) const {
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
    return kind == max
               ? isF32OrI8(input)
               : (kind == sum || kind == mean) && (rescale || input == ops::ElementType::f32);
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
    parts_ = team.partsFor(vectors * height_.size * width_.size, rows_);
    return {parts_};
  }

  Status run(const Call& call) const override {
    const auto reduce = pooling_.reduction.functionIn(microkernels_, input_->element);
    const int64_t pitch = input_->pitchBytes();
    const int64_t resultPitch = result_->pitchBytes();
    const Range rows = shareOf(rows_, call.part, parts_);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const Run down = clip(height_, row % height_.output);
      const int64_t inputRow = row / height_.output * height_.input + down.firstInput;
      for (const Run& across : runs_) {
        PoolCall pool = pooling_.reduction.callFor(down.counted * across.counted);
        pool.input = {call.data[0] + (inputRow * width_.input + across.firstInput) * pitch,
                      across.taps.size() > 0 ? width_.stride * pitch : 0};
        pool.rows = down.taps.size();
        pool.rowStep = saturatingMultiply(height_.dilation, width_.input * pitch);
        pool.columns = across.taps.size();
        pool.columnStep = width_.dilation * pitch;
        pool.pixels = across.length;
        pool.channels = result_->columns();
        pool.result = {call.data[1] + (row * width_.output + across.first) * resultPitch,
                       resultPitch};
        reduce(pool);
      }
    }
    return {};
  }

 private:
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
    parts_ = team.partsFor(input.size() / std::min(result.columns(), microkernels_.lanes),
                           result.size());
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
  if (prepared.axes.size() != std::ssize(op->axes) ||
      !prepared.reduction.suits(site.input(0).type.element)) {
    return nullptr;
  }
  return makeKernel<ReduceTask>(site, op->kName, prepared);
}

}  // namespace quench::kernels::tuned
