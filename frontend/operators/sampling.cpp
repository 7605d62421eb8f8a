// Ops that sample an image at computed coordinates, as weighted sums of gathered pixels.
#include "frontend/operators/sampling.h"

#include "frontend/operators/table.h"
#include "frontend/operators/windows.h"

namespace quench::frontend {
namespace {

using ops::Interpolation;
using ops::UnaryKind;

/// What lies outside the image. `reflect` mirrors at the centre of the last pixel, and `mirror` at
/// its edge.
enum class Outside : uint8_t { zeros, edge, reflect, mirror };

/// Along one axis: for each point, a position inside the image and its weight.
struct Tap {
  Value position;
  Value weight;
};
using Taps = std::vector<Tap>;

Tap confine(Tap tap, const Dim& size, Outside outside) {
  const Value at = cast(tap.position, ElementType::i64);
  if (outside == Outside::reflect || outside == Outside::mirror) {
    const Dim period = outside == Outside::reflect ? max(size * 2 - 2, 1) : size * 2;
    const Value phase = binary(ops::BinaryKind::mod, at, sizeLike(at, period));
    return {min(phase, sizeLike(at, outside == Outside::reflect ? period : period - 1) - phase),
            tap.weight};
  }
  const Value clamped = min(max(at, filled(at, 0)), sizeLike(at, size - 1));
  return {clamped,
          outside == Outside::zeros ? select(equal(at, clamped), tap.weight, 0) : tap.weight};
}

/// `nearest` rounds ties to even.
Taps tapsAround(Value coordinate, const Dim& size, Interpolation interpolation, Outside outside,
                double cubic = -0.75) {
  const Value below = floor(coordinate);
  const Value fraction = coordinate - below;
  const Value rest = filled(fraction, 1) - fraction;
  Taps taps{{below, rest}, {below + 1, fraction}};
  if (interpolation == Interpolation::nearest) {
    taps = {{unary(UnaryKind::round, coordinate), filled(coordinate, 1, coordinate.shape())}};
  } else if (interpolation == Interpolation::cubic) {
    // Keys' kernel, at distances `t` and `t + 1`.
    const auto inner = [&](Value t) { return (t * (cubic + 2) - (cubic + 3)) * t * t + 1; };
    const auto outer = [&](Value t) { return t * power(t - 1, 2) * cubic; };
    taps = {{below - 1, outer(fraction)},
            {below, inner(fraction)},
            {below + 1, inner(rest)},
            {below + 2, outer(rest)}};
  }
  for (Tap& tap : taps) {
    tap = confine(tap, size, outside);
  }
  return taps;
}

/// Samples [N, C, spatial...] with the taps of each spatial axis, and gives [points..., C].
/// `images` says which of the N each point is in. Everything about the points broadcasts.
Value sample(Value x, Value images, const std::vector<Taps>& axes,
             ops::BinaryKind combine = ops::BinaryKind::add) {
  Taps corners{{images, filled(x, 1)}};
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    Taps extended;
    for (const Tap& corner : corners) {
      const Value row = corner.position * sizeLike(images, x.dim(axis + 2));
      for (const Tap& tap : axes[axis]) {
        extended.push_back({row + tap.position, corner.weight * tap.weight});
      }
    }
    corners = std::move(extended);
  }
  const Value pixels = toMatrix(moveAxis(x, 1, -1), -1);
  Value total;
  for (const Tap& corner : corners) {
    const Value term = gather(pixels, corner.position, 0) * unsqueeze(corner.weight, {-1});
    total = total ? binary(combine, total, term) : term;
  }
  return total;
}

Values importGridSample(const Node& node) {
  const Value grid = node.input(1);
  const Value x = cast(node.input(0), grid.element());
  const int64_t rank = x.rank() - 2;
  require(rank >= 1 && grid.rank() == x.rank() && grid.dim(-1) == rank &&
              mayEqual(grid.dim(0), x.dim(0)),
          "the grid ", grid.shape(), " does not suit the input ", x.shape());
  const std::string mode =
      node.oneOf("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const Interpolation interpolation =
      *parseEnum<Interpolation>(mode.substr(mode.starts_with("bi") ? 2 : 0));
  const bool aligned = node.flag("align_corners");
  const std::string padding = node.oneOf("padding_mode", {"zeros", "border", "reflection"});
  Outside outside = padding == "zeros" ? Outside::zeros : Outside::edge;
  if (padding == "reflection") {
    outside = aligned ? Outside::reflect : Outside::mirror;
  }
  std::vector<Taps> axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Dim& size = x.dim(axis + 2);
    // The grid lists the last axis first, and spans each from -1 to 1.
    const Value shifted = entry(grid, -1, rank - 1 - axis) + 1;
    const Value coordinate =
        aligned ? shifted * 0.5 * sizeLike(x, size - 1) : (shifted * sizeLike(x, size) - 1) * 0.5;
    axes.push_back(tapsAround(coordinate, size, interpolation, outside));
  }
  const Value images = alongAxis(iota(node.builder(), x.dim(0)), 0, rank + 1);
  return {cast(moveAxis(sample(x, images, axes), -1, 1), node.input(0).element())};
}

Values importRoiAlign(const Node& node) {
  const Value x = node.input(0);
  require(x.rank() == 4, "'X' must have rank 4, not ", x.shape());
  const int64_t samples = node.integer("sampling_ratio");
  require(samples > 0, "a 'sampling_ratio' of ", samples,
          " makes the work depend on the boxes; export the model with a fixed one, such as 2");
  const bool halfPixel = node.oneOf("coordinate_transformation_mode",
                                    {"output_half_pixel", "half_pixel"}) == "half_pixel";
  // The points are [boxes, rows, samples, columns, samples].
  const Value boxes =
      reshape(node.input(1), {node.input(2).size(), 4}) * node.real("spatial_scale") -
      (halfPixel ? 0.5 : 0);
  std::vector<Taps> axes;
  for (const int64_t axis : {0, 1}) {
    const Dim bins = node.integer(axis == 0 ? "output_height" : "output_width");
    const Value start = alongAxis(entry(boxes, 1, 1 - axis), 0, 5);
    const Value length = alongAxis(entry(boxes, 1, 3 - axis), 0, 5) - start;
    const Value centres = reshape(cast(iota(node.builder(), bins * samples), x.element()) + 0.5,
                                  axis == 0 ? Dims{bins, samples, 1, 1} : Dims{bins, samples});
    const Value coordinate = start + centres * ((halfPixel ? length : max(length, filled(x, 1))) /
                                                sizeLike(x, bins * samples));
    const Dim& size = x.dim(axis + 2);
    const Value isNear = isBetween(coordinate, filled(x, -1), sizeLike(x, size));
    const Value clamped = min(max(coordinate, filled(x, 0)), sizeLike(x, size - 1));
    for (Tap& tap :
         axes.emplace_back(tapsAround(clamped, size, Interpolation::linear, Outside::edge))) {
      tap.weight = select(isNear, tap.weight, 0);
    }
  }
  const bool averages = node.oneOf("mode", {"avg", "max"}) == "avg";
  const Value points = sample(x, alongAxis(node.input(2), 0, 5), axes,
                              averages ? ops::BinaryKind::add : ops::BinaryKind::max);
  const Value pooled =
      reduce(averages ? ops::ReduceKind::mean : ops::ReduceKind::max, points, {2, 4});
  return {moveAxis(squeeze(pooled, {2, 4}), -1, 1)};
}

Values importDeformConv(const Node& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  require(x.rank() == 4, "only two spatial axes are supported, but the input has shape ",
          x.shape());
  // The plain convolution checks the attributes and gives the shape. Nothing uses its result.
  const Dims shape = convolve(node, x, weights, node.optionalInput(3)).shape();
  const ops::Window window = windowOf(node, 2);
  const int64_t offsetGroups = node.integer("offset_group");
  require(offsetGroups >= 1, "'offset_group' is ", offsetGroups);

  // The points are [images and offset groups, kernel rows, kernel columns, rows, columns].
  const Dims points{x.dim(0) * offsetGroups, weights.dim(2), weights.dim(3), shape[2], shape[3]};
  const Value offsets =
      reshape(node.input(2), {points[0], points[1], points[2], 2, points[3], points[4]});
  std::vector<Taps> axes;
  for (const int64_t axis : {0, 1}) {
    const Value offset = entry(offsets, 3, axis);
    const Value regular =
        positionsAlong(offset, axis + 1) * static_cast<double>(window.dilations[axis]) +
        positionsAlong(offset, axis + 3) * static_cast<double>(window.strides[axis]) -
        static_cast<double>(window.padsBefore[axis]);
    axes.push_back(tapsAround(cast(regular, x.element()) + offset, x.dim(axis + 2),
                              Interpolation::linear, Outside::zeros));
  }
  const Value images =
      reshape(x, {points[0], floorDiv(x.dim(1), offsetGroups), x.dim(2), x.dim(3)});
  Value taps = sample(images, alongAxis(iota(node.builder(), points[0]), 0, 5), axes);
  if (const Value mask = node.optionalInput(4)) {
    taps = taps * unsqueeze(reshape(mask, points), {-1});
  }
  const int64_t groups = node.integer("group");
  const Dim depth = toMatrix(weights, 1).dim(1);
  const Value columns =
      reshape(moveAxis(taps, -1, 1), {x.dim(0), groups, depth, shape[2] * shape[3]});
  const Value y = reshape(
      matmul(reshape(weights, {groups, floorDiv(shape[1], groups), depth}), columns), shape);
  return {node.optionalInput(3) ? y + alongAxis(node.input(3), 1, 4) : y};
}

Value roundAs(ops::NearestRounding rounding, Value coordinate) {
  switch (rounding) {
    case ops::NearestRounding::round_prefer_floor:
      return unary(UnaryKind::ceil, coordinate - 0.5);
    case ops::NearestRounding::round_prefer_ceil:
      return floor(coordinate + 0.5);
    case ops::NearestRounding::ceil:
      return unary(UnaryKind::ceil, coordinate);
    case ops::NearestRounding::floor:
      break;
  }
  return floor(coordinate);
}

}  // namespace

Value cropAndResize(const ops::Resize& op, Value x, int64_t axis, Value start, Value end,
                    float fill) {
  const Dim& count = op.shape[axis];
  const Value last = sizeLike(x, x.dim(axis) - 1);
  const Value steps =
      count == 1 ? filled(x, 0.5, {1}) : cast(iota(x.builder(), count), x.element());
  const Value coordinate =
      steps * (end - start) * last / sizeLike(x, max(count - 1, 1)) + start * last;
  const Value rounded =
      op.interpolation == Interpolation::nearest ? roundAs(op.rounding, coordinate) : coordinate;
  Value total;
  for (const Tap& tap :
       tapsAround(rounded, x.dim(axis), op.interpolation, Outside::edge, op.cubicCoefficient)) {
    const Value term = gather(x, tap.position, axis) * alongAxis(tap.weight, axis, x.rank());
    total = total ? total + term : term;
  }
  return select(alongAxis(isBetween(coordinate, filled(x, 0), last), axis, x.rank()), total, fill);
}

Operators samplingOperators() {
  return {
      {"AffineGrid", byDefinition, "Constant `size`"},
      {"DeformConv", importDeformConv, "Two spatial axes"},
      {"GridSample", importGridSample},
      {"RoiAlign", importRoiAlign, "A positive `sampling_ratio`"},
  };
}

}  // namespace quench::frontend
