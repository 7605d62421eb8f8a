// Gather. A stretch of indices is checked and turned into offsets once, and then serves every
// position along the other axes. An index may fail the run, so there is only one part.
#include "kernels/tuned/loop_nest.h"

namespace quench::kernels::tuned {
namespace {

/// Their offsets take a quarter of what a tile may.
constexpr int64_t kStretch = kTileBytes / 4 / sizeof(WeightedTap);

class GatherTask final : public Task {
 public:
  GatherTask(const Microkernels& microkernels, const ops::Gather* op)
      : microkernels_(microkernels), axis_(op->axis) {}

  Demand bind(Operands operands, const Team&) override {
    const Operand& input = operands[0];
    const Operand& indices = operands[1];
    const ops::Ints inputSteps = input.steps();
    const ops::Ints indexSteps = indices.steps();
    const ops::Ints resultSteps = operands[2].steps();
    length_ = input.shape[axis_];
    step_ = inputSteps[axis_];
    isWide_ = indices.element == ops::ElementType::i64;

    Loops loops;
    for (size_t axis = 0; axis < indices.shape.size(); ++axis) {
      loops.push_back({indices.shape[axis], {resultSteps[axis_ + axis], indexSteps[axis]}});
    }
    entries_ = nestOf(simplify(loops));

    loops = {};
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      if (axis != axis_) {
        const size_t resultAxis = axis < axis_ ? axis : axis + indices.shape.size() - 1;
        loops.push_back({input.shape[axis], {resultSteps[resultAxis], inputSteps[axis]}});
      }
    }
    loops = simplify(loops);
    runBytes_ = input.elementBytes();
    if (!loops.empty() && loops.back().steps == Offsets{runBytes_, runBytes_}) {
      runBytes_ *= take(loops, loops.size() - 1).count;
    }
    others_ = nestOf(loops);
    return {1, kStretch * sizeof(WeightedTap)};
  }

  Status run(const Call& call) const override {
    auto* taps = reinterpret_cast<WeightedTap*>(call.scratch);
    const Loop& row = entries_.rows;
    const int64_t rows = entries_.rowCount() / row.count;
    for (int64_t index = 0; index < rows; ++index) {
      for (int64_t first = 0; first < row.count; first += kStretch) {
        const Offsets at = entries_.offsetsOf(index, first, 0);
        const int64_t count = std::min(row.count - first, kStretch);
        QUENCH_TRY(locate(call.data[1] + at[1], std::span(taps, count)));
        copy(call.data[0], std::span(taps, count), call.data[2] + at[0]);
      }
    }
    return {};
  }

 private:
  static LoopNest nestOf(const Loops& loops) {
    LoopNest nest{loops};
    if (!loops.empty()) {
      nest.rows = take(nest.outer, loops.size() - 1);
    }
    return nest;
  }

  Status locate(const std::byte* indices, std::span<WeightedTap> taps) const {
    for (WeightedTap& tap : taps) {
      const int64_t index = isWide_ ? *reinterpret_cast<const int64_t*>(indices)
                                    : *reinterpret_cast<const int32_t*>(indices);
      QUENCH_REQUIRE(index >= -length_ && index < length_, "index ", index,
                     " is out of range for an axis of size ", length_);
      tap.offset = (index < 0 ? index + length_ : index) * step_;
      indices += entries_.rows.steps[1];
    }
    return {};
  }

  void copy(const std::byte* input, std::span<const WeightedTap> taps, std::byte* result) const {
    others_.forEachMatrix(0, 1, [&](const Offsets& at, int64_t rows, int64_t) {
      const Offsets& steps = others_.rows.steps;
      for (int64_t row = 0; row < rows; ++row) {
        microkernels_.pick({.input = {input + at[1] + row * steps[1], 0},
                            .taps = taps.data(),
                            .tapStep = 1,
                            .pixels = std::ssize(taps),
                            .channels = runBytes_,
                            .result = {result + at[0] + row * steps[0], entries_.rows.steps[0]}});
      }
    });
  }

  const Microkernels& microkernels_;
  size_t axis_;
  int64_t length_ = 0;
  int64_t step_ = 0;
  bool isWide_ = false;
  /// Over the result and the indices.
  LoopNest entries_;
  /// Over the result and the input, along the input's other axes but for a contiguous run.
  LoopNest others_;
  int64_t runBytes_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> prepareGather(const Site& site) {
  const auto* op = site.as<ops::Gather>();
  return op ? makeKernel<GatherTask>(site, op->kName, op) : nullptr;
}

}  // namespace quench::kernels::tuned
