// Ops that select by value, so that the size of the result is known only at run time.
#include "frontend/operators/table.h"
#include "frontend/run_time.h"

namespace quench::frontend {
namespace {

/// Unique sorts once for each column.
constexpr int64_t kMaxUniqueColumns = 256;

Values importNonZero(const Node& node) {
  const Value x = node.input(0);
  Value rest = find(flatten(cast(x, ElementType::boolean)), "nonzero");
  if (x.rank() == 0) {
    return {filled(rest, 0, {0, rest.dim(0)})};
  }
  Values coordinates(x.rank());
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    const Value size = sizeLike(rest, x.dim(axis));
    coordinates[axis] = binary(ops::BinaryKind::mod, rest, size);
    rest = rest / size;
  }
  coordinates[0] = rest;
  return {stack(coordinates, 0)};
}

Values importCompress(const Node& node) {
  const Value kept = find(node.input(1), "kept");
  return {node.has("axis") ? gather(node.input(0), kept, node.integer("axis"))
                           : gather(flatten(node.input(0)), kept, 0)};
}

/// From centres and sizes.
Value toCorners(Value boxes) {
  require(boxes.rank() == 3 && boxes.dim(2) == 4, "the boxes have the shape ", boxes.shape());
  const Value centres = slice(boxes, 2, 0, 2);
  const Value reaches = slice(boxes, 2, 2, 2) / 2;
  return concat({centres - reaches, centres + reaches}, 2);
}

Values importNonMaxSuppression(const Node& node) {
  const Value scores = node.input(1);
  const auto scalar = [&](size_t index, Value fallback) {
    const Value given = node.optionalInput(index);
    return given && given.size() != 0 ? reshape(given, {}) : fallback;
  };
  const Value limit = scalar(2, reshape(integers(node.builder(), {0}), {}));
  const std::optional<Dims> known = limit.contents();
  const int64_t most = known ? known->front().bounds().high : ops::kMaxElements;
  const Values kept =
      emitAll(ops::Suppress{std::clamp<int64_t>(most, 0, ops::kMaxElements)},
              {node.flag("center_point_box") ? toCorners(node.input(0)) : node.input(0), scores,
               limit, scalar(3, filled(scores, 0)),
               scalar(4, filled(scores, -std::numeric_limits<double>::infinity()))});
  return {firstEntries(kept[0], kept[1], "selected")};
}

/// The positions of a vector's elements in ascending order. Equal ones keep their order.
Value argSort(Value vector) {
  return emitAll(ops::TopK{vector.type().shape, /*largest=*/false}, {vector})[1];
}

/// The lexicographic order of a matrix's rows.
Value sortRows(Value rows) {
  require(rows.extent(1) <= kMaxUniqueColumns, "entries of more than ", kMaxUniqueColumns,
          " elements are not supported");
  Value order = iota(rows.builder(), rows.dim(0));
  for (int64_t column = rows.extent(1) - 1; column >= 0; --column) {
    order = gather(order, argSort(gather(entry(rows, 1, column), order, 0)), 0);
  }
  return order;
}

/// One for each row of a matrix that is the first or differs from the one before it, else zero.
Value startsOfRuns(Value rows) {
  const Value positions = iota(rows.builder(), rows.dim(0));
  const Value same = cast(equal(rows, gather(rows, positions - 1, 0)), ElementType::i64);
  const Value repeats = flatten(reduce(ops::ReduceKind::min, same, {1}));
  return cast(isZero(min(repeats, positions)), ElementType::i64);
}

Values importUnique(const Node& node) {
  const Value x = node.has("axis") ? node.input(0) : flatten(node.input(0));
  const int64_t axis = node.integer("axis", 0);
  const Value rows = toMatrix(moveAxis(x, axis, 0), 1);
  const Value order = sortRows(rows);
  const Value starts = startsOfRuns(gather(rows, order, 0));
  Value firsts = gather(order, find(cast(starts, ElementType::boolean), "unique"), 0);
  Value inverse = gather(emit(ops::Cumulate{}, {starts}) - 1, argSort(order), 0);
  if (node.integer("sorted") == 0) {
    const Value byAppearance = argSort(firsts);
    firsts = gather(firsts, byAppearance, 0);
    inverse = gather(argSort(byAppearance), inverse, 0);
  }
  const Value counts =
      emit(ops::Scatter{ops::ScatterKind::add},
           {filled(firsts, 0, firsts.shape()), inverse, filled(firsts, 1, inverse.shape())});
  return {gather(x, firsts, axis), firsts, inverse, counts};
}

}  // namespace

Operators selectionOperators() {
  return {
      {"Compress", importCompress},
      {"NonMaxSuppression", importNonMaxSuppression},
      {"NonZero", importNonZero},
      {"Unique", importUnique, "With `axis`, entries of at most 256 elements"},
  };
}

}  // namespace quench::frontend
