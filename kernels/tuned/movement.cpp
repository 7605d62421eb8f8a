// Data movement. Each op is a list of strided boxes to copy into its result, and each box is
// reduced to the fewest loops, with the two that suit the copying microkernel best innermost.
#include <vector>

#include "kernels/tuned/loop_nest.h"

namespace quench::kernels::tuned {
namespace {

/// Fewer rows than this do not repay a microkernel's call, so a longer loop is preferred.
constexpr int64_t kFewRows = 8;

/// A pad that repeats its input cuts each padded axis into three.
constexpr int64_t kMostRepeatingAxes = 3;
constexpr size_t kMostPadBoxes = 27;
static_assert(kMostPadBoxes > 2 * ops::kMaxRank, "a constant pad has two slabs for each axis");

/// Whether the pad is a few boxes, as it is unless it goes round the input more than once.
bool isFewBoxes(const ops::Pad& op, const ops::Shape& input) {
  int64_t paddedAxes = 0;
  bool goesOnce = true;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t amount = std::max(op.before[axis].bounds().high, op.after[axis].bounds().high);
    paddedAxes += amount > 0 ? 1 : 0;
    goesOnce = goesOnce && (amount == 0 || amount < input[axis].bounds().low);
  }
  return op.mode == ops::PadMode::constant ||
         (paddedAxes <= kMostRepeatingAxes && (goesOnce || op.mode == ops::PadMode::edge));
}

LoopNest arrange(const Loops& loops, int64_t elementBytes) {
  LoopNest nest{simplify(loops)};
  Loops& outer = nest.outer;
  if (!outer.empty() && outer.back().steps[0] == elementBytes) {
    nest.columns = take(outer, outer.size() - 1);
  }
  if (outer.empty()) {
    return nest;
  }
  // Best is the loop that reads neighbours, if the columns do not: that makes a transpose.
  const auto merit = [&](const Loop& loop) {
    const bool transposes = loop.steps[1] == elementBytes && nest.columns.count > 1;
    return transposes ? kFewRows + 1 : std::min(loop.count, kFewRows);
  };
  size_t best = 0;
  for (size_t index = 1; index < outer.size(); ++index) {
    best = merit(outer[index]) >= merit(outer[best]) ? index : best;
  }
  nest.rows = take(outer, best);
  return nest;
}

class MovementTask final : public Task {
 public:
  MovementTask(const Microkernels& microkernels, const ops::Node* node)
      : microkernels_(microkernels), op_(node->op), resultIndex_(node->inputs.size()) {
    boxes_.reserve(std::holds_alternative<ops::Pad>(op_) ? kMostPadBoxes : resultIndex_ + 1);
  }

  Demand bind(Operands operands, const Team& team) override {
    operands_ = operands;
    elementBytes_ = result().elementBytes();
    scratchBytes_ = 0;
    boxes_.clear();
    std::visit([&](const auto& op) { listBoxes(op); }, op_);
    int64_t cycles = 0;
    for (const Box& box : boxes_) {
      cycles += box.nest.rowCount() * ceilDiv(box.nest.columns.count, 4);
    }
    parts_ = scratchBytes_ > 0 ? 1 : team.partsFor(cycles, result().size());
    return {parts_, scratchBytes_};
  }

  Status run(const Call& call) const override {
    const auto address = [&](const Place& place) {
      return (place.operand == kScratch ? call.scratch : call.data[place.operand]) + place.offset;
    };
    for (const Box& box : boxes_) {
      const std::byte* from = address(box.from);
      std::byte* to = address(box.to);
      if (from == to && box.hasEqualSteps) {
        continue;
      }
      copy(box.nest, from, to, call.part, parts_);
    }
    return {};
  }

  int64_t bandUnit() const override { return std::holds_alternative<ops::Transpose>(op_) ? 1 : 0; }
  void produce(const Call& call, Range rows) const override {
    const ops::Ints from =
        ops::permute(operands_[0].steps(), std::get_if<ops::Transpose>(&op_)->permutation);
    const ops::Ints to = result().steps();
    const ops::Extents& shape = result().shape;
    const auto offset = [&](const ops::Ints& steps) {
      return rows.begin / shape[1] * steps[0] + rows.begin % shape[1] * steps[1];
    };
    const Loops loops{{rows.size(), {to[1], from[1]}},
                      {shape[2], {to[2], from[2]}},
                      {shape[3], {to[3], from[3]}}};
    copy(arrange(loops, elementBytes_), call.data[0] + offset(from), call.data[1] + offset(to), 0,
         1);
  }

 private:
  void copy(const LoopNest& nest, const std::byte* from, std::byte* to, int part, int parts) const {
    nest.forEachMatrix(part, parts, [&](const Offsets& at, int64_t rows, int64_t columns) {
      microkernels_.copy({{from + at[1], nest.rows.steps[1]},
                          nest.columns.steps[1],
                          {to + at[0], nest.rows.steps[0]},
                          rows,
                          columns,
                          elementBytes_});
    });
  }

  static constexpr size_t kScratch = SIZE_MAX;

  struct Place {
    size_t operand;
    int64_t offset;
  };
  struct Box {
    Place from;
    Place to;
    LoopNest nest;
    /// Then a box that starts in its place, as some operands of a concat do, is all in place.
    bool hasEqualSteps;
  };

  const Operand& result() const { return operands_[resultIndex_]; }

  void addBox(const ops::Extents& shape, Place from, const ops::Ints& fromSteps, Place to,
              const ops::Ints& toSteps) {
    Loops loops;
    bool hasEqualSteps = true;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      loops.push_back({shape[axis], {toSteps[axis], fromSteps[axis]}});
      hasEqualSteps = hasEqualSteps && (shape[axis] == 1 || toSteps[axis] == fromSteps[axis]);
    }
    if (ops::elementCount(shape) > 0) {
      boxes_.push_back({from, to, arrange(loops, elementBytes_), hasEqualSteps});
    }
  }

  /// Fills the whole result from the first input.
  void addWhole(int64_t offset, const ops::Ints& steps) {
    addBox(result().shape, {0, offset}, steps, {resultIndex_, 0}, result().steps());
  }

  ops::Ints denseSteps(const Operand& operand) const {
    return Operand{operand.element, operand.shape, operand.columns()}.steps();
  }

  /// A dense side can take the other's shape. Two pitched ones meet in scratch.
  void listBoxes(const ops::Reshape&) {
    const Operand& input = operands_[0];
    if (input.isDense()) {
      addWhole(0, denseSteps(result()));
    } else if (result().isDense()) {
      addBox(input.shape, {0, 0}, input.steps(), {resultIndex_, 0}, denseSteps(input));
    } else {
      scratchBytes_ = input.size() * elementBytes_;
      addBox(input.shape, {0, 0}, input.steps(), {kScratch, 0}, denseSteps(input));
      addBox(result().shape, {kScratch, 0}, denseSteps(result()), {resultIndex_, 0},
             result().steps());
    }
  }

  void listBoxes(const ops::Transpose& op) {
    addWhole(0, ops::permute(operands_[0].steps(), op.permutation));
  }

  void listBoxes(const ops::Broadcast&) { addWhole(0, operands_[0].steps()); }

  void listBoxes(const ops::Cast&) { addWhole(0, operands_[0].steps()); }

  void listBoxes(const ops::Slice& op) {
    ops::Ints steps = operands_[0].steps();
    int64_t offset = 0;
    for (size_t axis = 0; axis < steps.size(); ++axis) {
      // A slice that may be empty can start anywhere. Its rule stops it before such a box is
      // copied.
      offset = saturatingAdd(offset, saturatingMultiply(op.starts[axis].value(), steps[axis]));
      steps[axis] *= op.steps[axis];
    }
    addWhole(offset, steps);
  }

  void listBoxes(const ops::Concat& op) {
    const ops::Ints steps = result().steps();
    int64_t offset = 0;
    for (size_t index = 0; index < resultIndex_; ++index) {
      const Operand& input = operands_[index];
      addBox(input.shape, {index, 0}, input.steps(), {resultIndex_, offset}, steps);
      offset += input.shape[op.axis] * steps[op.axis];
    }
  }

  void listBoxes(const ops::Pad& op) {
    if (op.mode == ops::PadMode::constant) {
      listFilledBoxes(op);
    } else {
      listRepeatedBoxes(op, 0, operands_[0].shape, 0, operands_[0].steps(), 0);
    }
  }

  /// Cuts a box along `axis` and each later one into the input and its images on both sides.
  void listRepeatedBoxes(const ops::Pad& op, size_t axis, ops::Extents box, int64_t from,
                         ops::Ints fromSteps, int64_t to) {
    const ops::Ints toSteps = result().steps();
    if (axis == box.size()) {
      addBox(box, {0, from}, fromSteps, {resultIndex_, to}, toSteps);
      return;
    }
    const int64_t size = box[axis];
    const int64_t step = fromSteps[axis];
    const auto add = [&](int64_t count, int64_t start, int64_t direction) {
      box[axis] = count;
      fromSteps[axis] = direction * step;
      if (count > 0) {
        listRepeatedBoxes(op, axis + 1, box, from + start * step, fromSteps, to);
      }
      to += count * toSteps[axis];
    };
    const int64_t before = op.before[axis].value();
    const bool reflects = op.mode == ops::PadMode::reflect;
    const bool wraps = op.mode == ops::PadMode::wrap;
    const int64_t direction = reflects ? -1 : (wraps ? 1 : 0);
    add(before, wraps ? size - before : -direction * before, direction);
    add(size, 0, 1);
    add(op.after[axis].value(), wraps ? 0 : size - 1 + direction, direction);
  }

  /// Peels the slabs of fill off each axis in turn, which leaves the input's box.
  void listFilledBoxes(const ops::Pad& op) {
    const Operand& input = operands_[0];
    const ops::Ints steps = result().steps();
    const ops::Ints repeat(steps.size(), 0);
    ops::Extents box = result().shape;
    int64_t offset = 0;
    for (size_t axis = 0; axis < box.size(); ++axis) {
      box[axis] = op.before[axis].value();
      addBox(box, {1, 0}, repeat, {resultIndex_, offset}, steps);
      offset += box[axis] * steps[axis];
      box[axis] = op.after[axis].value();
      addBox(box, {1, 0}, repeat, {resultIndex_, offset + input.shape[axis] * steps[axis]}, steps);
      box[axis] = input.shape[axis];
    }
    addBox(box, {0, 0}, input.steps(), {resultIndex_, offset}, steps);
  }

  /// `prepareMovement` takes no other op.
  void listBoxes(const auto&) {}

  const Microkernels& microkernels_;
  const ops::Op& op_;
  size_t resultIndex_;
  Operands operands_;
  int64_t elementBytes_ = 0;
  int64_t scratchBytes_ = 0;
  std::vector<Box> boxes_;
  int parts_ = 1;
};

/// Integers wrap, so a cast between two of one width keeps their bytes.
bool castKeepsBytes(const Site& site) {
  const ops::ElementType from = site.input(0).type.element;
  const ops::ElementType to = site.result().element;
  return ops::isInteger(from) && ops::isInteger(to) && ops::byteWidth(from) == ops::byteWidth(to);
}

}  // namespace

std::unique_ptr<Kernel> prepareMovement(const Site& site) {
  const auto* pad = site.as<ops::Pad>();
  const bool isBoxes = (site.as<ops::Cast>() && castKeepsBytes(site)) || site.as<ops::Reshape>() ||
                       site.as<ops::Transpose>() || site.as<ops::Broadcast>() ||
                       site.as<ops::Slice>() || site.as<ops::Concat>() ||
                       (pad && isFewBoxes(*pad, site.input(0).type.shape));
  return isBoxes ? makeKernel<MovementTask>(site, "copy", &site.node) : nullptr;
}

}  // namespace quench::kernels::tuned
