// Ops that cut, join, extend and repeat tensors.
#include "frontend/operators/table.h"
#include "ops/type_rules.h"

namespace quench::frontend {
namespace {

Values importConcat(const Node& node) { return {concat(node.inputs(), node.integer("axis"))}; }

Values importSplit(const Node& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis");
  const auto count = static_cast<int64_t>(node.outputCount());
  require(node.integer("num_outputs", count) == count, "'num_outputs' is not the ", count,
          " outputs that the node has");
  Dims sizes;
  if (node.optionalInput(1)) {
    sizes = node.knownDims(1);
  } else {
    std::ranges::copy(node.integers("split", Integers()), std::back_inserter(sizes));
  }
  if (sizes.empty()) {
    sizes.assign(count, ceilDiv(x.dim(axis), count));
    sizes.back() = x.dim(axis) - sizes.back() * (count - 1);
  }
  Values parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(slice(x, axis, start, size));
    start = start + size;
  }
  require(std::ssize(sizes) == count && mayEqual(start, x.dim(axis)), "the sizes ", sizes,
          " do not split axis ", axis, " of ", x.shape(), " into ", count, " parts");
  return parts;
}

/// Counts a position from the start of an axis, and limits it to `low..high`.
Dim slicePosition(Dim position, const Dim& size, const Dim& low, const Dim& high) {
  if (position.isConstant()) {
    position = std::clamp(position.value(), -2 * ops::kMaxElements, 2 * ops::kMaxElements);
  }
  const ops::Interval bounds = position.bounds();
  require(bounds.low >= 0 || bounds.high < 0, "the position ", position,
          " may count from either end; narrow its range with --dim");
  return min(max(bounds.high < 0 ? position + size : position, low), high);
}

Values importSlice(const Node& node) {
  const Value x = node.input(0);
  const auto positions = [&](std::string_view name, size_t index) {
    if (node.opset() >= 10) {
      return node.knownDims(index);
    }
    const Integers fixed = node.integers(name);
    return Dims(fixed.begin(), fixed.end());
  };
  const Dims starts = positions("starts", 1);
  const Dims ends = positions("ends", 2);
  const size_t count = starts.size();
  const Integers axes = node.attributeOrInput("axes", 3).value_or(axesBetween(0, count));
  const Integers steps = node.attributeOrInput("steps", 4).value_or(Integers(count, 1));
  require(ends.size() == count && axes.size() == count && steps.size() == count,
          "'starts', 'ends', 'axes' and 'steps' differ in length");

  ops::Slice op{ops::Shape(x.rank(), 0), ops::Ints(x.rank(), 1), x.type().shape};
  for (size_t index = 0; index < count; ++index) {
    const int64_t axis = x.axis(axes[index]);
    const Dim& size = x.dim(axis);
    const int64_t longest = std::max<int64_t>(size.bounds().high, 1);
    const int64_t step = std::clamp(steps[index], -longest, longest);
    require(step != 0, "a step is zero");
    const Dim last = step > 0 ? size : size - 1;
    const Dim start = slicePosition(starts[index], size, 0, last);
    const Dim end = slicePosition(ends[index], size, step > 0 ? 0 : -1, last);
    op.starts[axis] = start;
    op.steps[axis] = step;
    op.shape[axis] = max(ceilDiv(step > 0 ? end - start : start - end, std::abs(step)), 0);
  }
  return {emit(op, {x})};
}

Values importPad(const Node& node) {
  Value x = node.input(0);
  Dims pads;
  Value fill = node.optionalInput(2);
  if (node.opset() >= 11) {
    pads = node.knownDims(1);
  } else {
    std::ranges::copy(node.integers("pads"), std::back_inserter(pads));
  }
  fill = fill && fill.size() != 0 ? reshape(fill, {}) : filled(x, node.real("value", 0));
  const Integers axes = node.attributeOrInput("axes", 3).value_or(axesBetween(0, x.rank()));
  require(pads.size() == 2 * axes.size(), "'pads' has ", pads.size(), " entries, expected ",
          2 * axes.size());

  ops::Pad op{ops::Shape(x.rank(), 0), ops::Shape(x.rank(), 0), node.choice<ops::PadMode>("mode")};
  for (size_t index = 0; index < axes.size(); ++index) {
    const int64_t axis = x.axis(axes[index]);
    const Dim& before = pads[index];
    const Dim& after = pads[index + axes.size()];
    // Negative pads crop.
    x = slice(x, axis, max(before * -1, 0), x.dim(axis) + min(before, 0) + min(after, 0));
    op.before[axis] = max(before, 0);
    op.after[axis] = max(after, 0);
  }
  return {emit(op, {x, fill})};
}

Values importExpand(const Node& node) {
  Dims requested = node.knownDims(1);
  const Value x = withRank(node.input(0), std::ssize(requested));
  requested.insert(requested.begin(), x.rank() - requested.size(), 1);
  const ops::Shape shape = orRefuse(ops::broadcastShapes(x.shape(), requested));
  return {broadcast(x, Dims(shape.begin(), shape.end()))};
}

Values importTile(const Node& node) {
  Value x = node.input(0);
  const Dims repeats = node.knownDims(1);
  require(std::ssize(repeats) == x.rank(), "'repeats' has ", repeats.size(), " entries, expected ",
          x.rank());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dims shape = x.shape();
    shape[axis] = shape[axis] * repeats[axis];
    if (repeats[axis] == 1 || x.dim(axis) == 1) {
      x = broadcast(x, shape);
    } else {
      const Value rows = unsqueeze(toMatrix(x, axis), {1});
      x = reshape(broadcast(rows, {rows.dim(0), repeats[axis], rows.dim(2)}), shape);
    }
  }
  return {x};
}

}  // namespace

Operators movementOperators() {
  return {
      {"CenterCropPad", byDefinition, "Constant `shape`"},
      {"Concat", importConcat},
      {"Expand", importExpand, "Constant `shape`"},
      {"Pad", importPad, "Constant `pads` and `axes`"},
      {"Slice", importSlice, "Constant `starts`, `ends`, `axes` and `steps`"},
      {"Split", importSplit, "Constant `split`"},
      {"Tile", importTile, "Constant `repeats`"},
  };
}

}  // namespace quench::frontend
