// Ops that read or write at computed positions. They all come down to Gather and Scatter on flat
// offsets.
#include "frontend/operators/indexing.h"

#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

Values importGather(const Node& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const int64_t axis = x.axis(node.integer("axis"));
  // One fixed index is a slice, which later passes see through.
  if (indices.rank() <= 1 && indices.scalar() && x.dim(axis).isConstant()) {
    const int64_t index = node.knownInteger(1);
    const int64_t size = x.extent(axis);
    require(index >= -size && index < size, "index ", index, " is out of range for axis ", axis,
            " of ", x.shape());
    const Value entry = slice(x, axis, floorMod(index, size), 1);
    return {indices.rank() == 0 ? squeeze(entry, {axis}) : entry};
  }
  return {gather(x, indices, axis)};
}

/// `indices * stride`. Looking the products up checks each index and resolves negative ones.
Value offsetsOf(Value indices, const Dim& size, const Dim& stride) {
  const Value positions = iota(indices.builder(), size);
  return gather(positions * sizeLike(positions, stride), indices, 0);
}

/// The offsets in the flattened data that GatherElements reads and ScatterElements writes.
Value elementOffsets(Value data, Value indices, int64_t indexedAxis) {
  require(indices.rank() == data.rank(), "the indices ", indices.shape(), " and the data ",
          data.shape(), " differ in rank");
  const auto along = [&](int64_t axis, Value positions) {
    return offsetsOf(positions, data.dim(axis),
                     ops::elementCount(std::span(data.shape()).subspan(axis + 1)));
  };
  Value origins = integers(data.builder(), {0});
  for (int64_t axis = 0; axis < data.rank(); ++axis) {
    if (axis != indexedAxis) {
      origins = origins + along(axis, positionsAlong(indices, axis));
    }
  }
  return along(indexedAxis, indices) + origins;
}

/// The rows that GatherND reads and ScatterND writes, with the indexed axes of the data merged.
Value rowOffsets(Value data, Value indices, int64_t batchAxes) {
  const int64_t depth = indices.extent(-1);
  require(batchAxes >= 0 && batchAxes < indices.rank() && depth >= 1 &&
              batchAxes + depth <= data.rank(),
          "the indices ", indices.shape(), " do not suit the data ", data.shape());
  const Value first = entry(indices, -1, 0);
  const auto indexed = std::span(data.shape()).first(batchAxes + depth);
  Value rows;
  for (int64_t axis = 0; axis < std::ssize(indexed); ++axis) {
    const Value positions =
        axis < batchAxes ? positionsAlong(first, axis) : entry(indices, -1, axis - batchAxes);
    const Value offsets =
        offsetsOf(positions, indexed[axis], ops::elementCount(indexed.subspan(axis + 1)));
    rows = rows ? rows + offsets : offsets;
  }
  return rows;
}

/// Merges the first `count` axes.
Value asRows(Value x, int64_t count) {
  Dims shape(x.shape().begin() + count, x.shape().end());
  shape.insert(shape.begin(), ops::elementCount(std::span(x.shape()).first(count)));
  return reshape(x, shape);
}

/// Writes `updates` to the rows of `data`, which are what is left after its first `count` axes.
Value scatterRows(ops::ScatterKind kind, Value data, int64_t count, Value rows, Value updates) {
  Dims expected = rows.shape();
  expected.insert(expected.end(), data.shape().begin() + count, data.shape().end());
  require(std::ranges::equal(updates.shape(), expected, ops::mayEqual),
          "the updates must have shape ", expected, ", not ", updates.shape());
  return reshape(
      emit(ops::Scatter{kind}, {asRows(data, count), flatten(rows), asRows(updates, rows.rank())}),
      data.shape());
}

ops::ScatterKind scatterKind(const Node& node) {
  return node.string("reduction", "none") == "none" ? ops::ScatterKind::replace
                                                    : node.choice<ops::ScatterKind>("reduction");
}

Values importGatherElements(const Node& node) {
  const Value data = node.input(0);
  return {gather(flatten(data),
                 elementOffsets(data, node.input(1), data.axis(node.integer("axis"))), 0)};
}

Values importScatterElements(const Node& node) {
  const Value data = node.input(0);
  const Value offsets = elementOffsets(data, node.input(1), data.axis(node.integer("axis")));
  return {scatterRows(scatterKind(node), data, data.rank(), offsets, node.input(2))};
}

Values importGatherNd(const Node& node) {
  const int64_t batchAxes = node.integer("batch_dims", 0);
  const Value rows = rowOffsets(node.input(0), node.input(1), batchAxes);
  return {gather(asRows(node.input(0), batchAxes + node.input(1).extent(-1)), rows, 0)};
}

Values importScatterNd(const Node& node) {
  const Value rows = rowOffsets(node.input(0), node.input(1), 0);
  return {
      scatterRows(scatterKind(node), node.input(0), node.input(1).extent(-1), rows, node.input(2))};
}

Values importTensorScatter(const Node& node) {
  const Value cache = node.input(0);
  const Value update = node.input(1);
  const int64_t axis = cache.axis(node.integer("axis"));
  require(axis > 0, "'axis' must not be the batch axis");
  Value steps = iota(node.builder(), update.dim(axis));
  if (const Value starts = node.optionalInput(2)) {
    steps = steps + alongAxis(starts, 0, axis + 1);
  }
  if (node.oneOf("mode", {"linear", "circular"}) == "circular") {
    steps = binary(ops::BinaryKind::mod, steps, sizeLike(steps, cache.dim(axis)));
  }
  Dims outer(cache.shape().begin(), cache.shape().begin() + axis);
  outer.emplace_back(1);
  const Value sequences = reshape(iota(node.builder(), ops::elementCount(outer)), outer);
  const Value rows =
      sequences * sizeLike(steps, cache.dim(axis)) + offsetsOf(steps, cache.dim(axis), 1);
  return {scatterRows(ops::ScatterKind::replace, cache, axis + 1, rows, update)};
}

Values importOneHot(const Node& node) {
  const int64_t axis = node.integer("axis");
  const Value indices = unsqueeze(cast(node.input(0), ElementType::i64), {axis});
  const std::optional<Dims> known = cast(node.input(1), ElementType::i64).contents();
  const Dim depth = known && known->size() == 1 ? known->front() : node.knownDim(1);
  const Value wrapped =
      select(less(indices, filled(indices, 0)), indices + sizeLike(indices, depth), indices);
  const Value isHot = equal(wrapped, alongAxis(iota(node.builder(), depth), axis, indices.rank()));
  const Value values = reshape(node.input(2), {2});
  return {select(isHot, entry(values, 0, 1), entry(values, 0, 0))};
}

Values importTrilu(const Node& node) {
  const Value x = node.input(0);
  const Value diagonals = positionsAlong(x, -1) - positionsAlong(x, -2);
  const Value k = node.optionalInput(1) ? reshape(node.input(1), {}) : filled(diagonals, 0);
  return {select(node.flag("upper") ? lessOrEqual(k, diagonals) : lessOrEqual(diagonals, k), x, 0)};
}

Values importReverseSequence(const Node& node) {
  const int64_t time = node.integer("time_axis");
  require((time == 0 || time == 1) && node.integer("batch_axis") == 1 - time,
          "'time_axis' and 'batch_axis' must be 0 and 1, in either order");
  return {moveAxis(reverseSequences(moveAxis(node.input(0), time, 0), node.input(1)), 0, time)};
}

}  // namespace

Value gatherSteps(Value x, Value steps) {
  const Value rows = offsetsOf(steps, x.dim(0), x.dim(1)) + iota(x.builder(), x.dim(1));
  return gather(asRows(x, 2), rows, 0);
}

Value reverseSequences(Value x, Value lengths) {
  const Value steps = unsqueeze(iota(x.builder(), x.dim(0)), {1});
  lengths = reshape(cast(lengths, ElementType::i64), {x.dim(1)});
  return gatherSteps(x, select(less(steps, lengths), lengths - 1 - steps, steps));
}

Operators indexingOperators() {
  return {
      {"Gather", importGather},
      {"GatherElements", importGatherElements},
      {"GatherND", importGatherNd},
      {"OneHot", importOneHot, "Constant `depth`"},
      {"ReverseSequence", importReverseSequence},
      {"Scatter", importScatterElements},
      {"ScatterElements", importScatterElements},
      {"ScatterND", importScatterNd},
      {"TensorScatter", importTensorScatter},
      {"Trilu", importTrilu},
  };
}

}  // namespace quench::frontend
