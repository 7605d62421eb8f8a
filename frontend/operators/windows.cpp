// Convolution and pooling. The core ops are channels-last and have two or three spatial axes, so
// each is wrapped in the way there from ONNX's layout and the way back.
#include "frontend/operators/windows.h"

#include "frontend/operators/table.h"
#include "ops/type_rules.h"

namespace quench::frontend {
namespace {

/// Also suits convolution weights, whose input channels are axis 1 too.
Value toChannelsLast(Value x) {
  const Value moved = moveAxis(x, 1, -1);
  return x.rank() == 3 ? unsqueeze(moved, {1}) : moved;
}

Value toChannelsFirst(Value y, int64_t rank) {
  return moveAxis(rank == 3 ? squeeze(y, {1}) : y, -1, 1);
}

size_t spatialRank(Value x) {
  require(x.rank() >= 3 && x.rank() <= 5,
          "the input must have 1 to 3 spatial axes, but its shape is ", x.shape());
  return x.rank() - 2;
}

/// An attribute with `count` entries, which all are `fallback` if it is left out.
Integers spatialList(const Node& node, std::string_view name, size_t count, int64_t fallback) {
  const Integers list = node.integers(name, Integers());
  require(list.empty() || list.size() == count, "'", name, "' has ", list.size(),
          " entries, expected ", count);
  for (const int64_t entry : list) {
    require(entry >= 0 && entry <= ops::kMaxWindowExtent, "'", name, "' is ", list, ", outside 0..",
            ops::kMaxWindowExtent);
  }
  return list.empty() ? Integers(count, fallback) : list;
}

/// Gives a list for one spatial axis an entry for the unit height.
ops::Ints withHeight(std::span<const int64_t> list, int64_t height) {
  return list.size() == 1 ? ops::Ints{height, list[0]} : perAxis<ops::Ints>(list);
}

void checkKernel(const Node& node, Value x, Value weights) {
  require(weights.rank() == x.rank(), "the input ", x.shape(), " and the weights ", weights.shape(),
          " differ in rank");
  const Integers stated = node.integers("kernel_shape", Integers());
  require(stated.empty() || std::ranges::equal(Dims(stated.begin(), stated.end()),
                                               std::span(weights.shape()).subspan(2)),
          "'kernel_shape' is ", stated, ", but the weights have shape ", weights.shape());
}

Value biasOrZeros(Value bias, Value weights) {
  return bias ? bias : filled(weights, 0, {weights.dim(0)});
}

/// From [C, O / groups, kernel...] to Conv's [O, C / groups, kernel...].
Value outputsFirst(Value weights, int64_t groups) {
  require(groups >= 1 && weights.extent(0) % groups == 0, weights.dim(0),
          " input channels do not divide into ", groups, " groups");
  if (groups == 1) {
    return moveAxis(weights, 1, 0);
  }
  Dims shape = weights.shape();
  shape[0] = weights.extent(0) / groups;
  shape.insert(shape.begin(), groups);
  const Value swapped = moveAxis(reshape(weights, shape), 2, 1);
  shape.erase(shape.begin());
  std::swap(shape[0], shape[1]);
  shape[0] = shape[0] * groups;
  return reshape(swapped, shape);
}

/// Works out the pads that `output_shape` or `auto_pad` ask for, and takes `output_padding` off.
void resolveCrop(const Node& node, Value input, Value weights, size_t rank, ops::Window& window) {
  const ops::Ints extra = withHeight(spatialList(node, "output_padding", rank, 0), 0);
  Integers wanted = node.integers("output_shape", Integers());
  require(wanted.empty() || wanted.size() == rank || wanted.size() == rank + 2,
          "'output_shape' has ", wanted.size(), " entries, expected ", rank);
  const ops::Ints sizes =
      wanted.empty() ? ops::Ints() : withHeight(std::span(wanted).last(rank), 1);
  for (size_t axis = 0; axis < extra.size(); ++axis) {
    if (!sizes.empty() || window.padding != ops::Padding::given) {
      const int64_t stride = window.strides[axis];
      const Dim reach = (weights.dim(axis + 1) - 1) * window.dilations[axis] + 1 + extra[axis];
      const Dim excess = sizes.empty()
                             ? reach - stride
                             : reach + Dim(input.extent(axis + 1) - 1) * stride - sizes[axis];
      const int64_t total = excess.bounds().high;
      const int64_t half = std::max<int64_t>(total, 0) / 2;
      window.padsBefore[axis] =
          window.padding == ops::Padding::same_upper ? half : std::max<int64_t>(total, 0) - half;
      window.padsAfter[axis] = total - window.padsBefore[axis];
    }
    window.padsAfter[axis] = saturatingAdd(window.padsAfter[axis], -extra[axis]);
  }
  window.padding = ops::Padding::given;
}

Values importConvTranspose(const Node& node) {
  const Value x = node.input(0);
  ops::ConvTranspose op{windowOf(node, spatialRank(x)), node.integer("group")};
  checkKernel(node, x, node.input(1));
  const Value input = toChannelsLast(x);
  const Value weights = toChannelsLast(outputsFirst(node.input(1), op.groups));
  resolveCrop(node, input, weights, spatialRank(x), op.window);
  const Value y = emit(op, {input, weights, biasOrZeros(node.optionalInput(2), weights)});
  return {toChannelsFirst(y, x.rank())};
}

Values importConv(const Node& node) {
  return {convolve(node, node.input(0), node.input(1), node.optionalInput(2))};
}

ops::Pool poolOf(const Node& node, ops::PoolKind kind, size_t rank) {
  return {kind, withHeight(spatialList(node, "kernel_shape", rank, 0), 1), windowOf(node, rank),
          node.flag("ceil_mode"), node.flag("count_include_pad")};
}

std::span<const Dim> imageOf(Value x) { return std::span(x.shape()).last(spatialRank(x)); }

/// For each window of a pool and each of its taps, the position in the flattened image, or -1 in
/// the padding. The shape is [windows..., taps].
Value tapPositions(Builder& builder, const ops::Pool& op, std::span<const Dim> image) {
  ops::TensorType input{ElementType::f32, ops::Shape(op.size.size() + 2, 1)};
  std::ranges::copy_backward(image, input.shape.end() - 1);
  orRefuse(ops::checkLimits(input));
  require(ops::isStatic(input.shape), "the spatial size must be fixed; give it with --shape");
  const ops::Shape output = orRefuse(ops::inferTypes(op, std::array{input}))[0].shape;
  const ops::WindowGeometry axes =
      ops::resolveWindow(op.window, op.size, ops::extentsOf(input.shape), ops::extentsOf(output));

  const int64_t rank = std::ssize(image);
  const auto steps = [&](int64_t count, int64_t step, int64_t axis) {
    return alongAxis(iota(builder, count) * static_cast<double>(step), axis, 2 * rank);
  };
  Value positions = integers(builder, {0});
  Value inside = isZero(positions);
  Dims shape;
  for (const ops::WindowAxis& axis : std::span(axes).last(rank)) {
    const int64_t index = std::ssize(shape);
    const Value at = steps(axis.output, axis.stride, index) +
                     steps(axis.size, axis.dilation, rank + index) -
                     static_cast<double>(axis.padBefore);
    inside = both(inside, isBetween(at, filled(at, 0), sizeLike(at, axis.input - 1)));
    positions = positions * static_cast<double>(axis.input) + at;
    shape.emplace_back(axis.output);
  }
  shape.emplace_back(ops::elementCount(op.size));
  return reshape(select(inside, positions, -1), shape);
}

/// [N, C, windows..., taps], with zeros in the padding: position -1 is one added at the end.
Value gatherTaps(Value x, Value positions) {
  const Value flat = reshape(x, {x.dim(0), x.dim(1), ops::elementCount(imageOf(x))});
  return gather(pad(flat, 2, 0, 1), positions, 2);
}

/// Where in the flattened input each maximum first occurs.
Value maximumIndices(const Node& node, Value x, Value maxima) {
  const Value positions =
      tapPositions(node.builder(), poolOf(node, ops::PoolKind::max, spatialRank(x)), imageOf(x));
  const Value area = sizeLike(positions, ops::elementCount(imageOf(x)));
  const Value isMaximum = both(equal(gatherTaps(x, positions), unsqueeze(maxima, {-1})),
                               lessOrEqual(filled(positions, 0), positions));
  Value indices =
      squeeze(reduce(ops::ReduceKind::min, select(isMaximum, positions, area - 1), {-1}), {-1});
  if (node.flag("storage_order")) {
    const Dims reversed(imageOf(x).rbegin(), imageOf(x).rend());
    const Integers axes = axesBetween(0, std::ssize(reversed));
    const Value columnMajor =
        transpose(reshape(iota(node.builder(), ops::elementCount(reversed)), reversed),
                  Integers(axes.rbegin(), axes.rend()));
    indices = gather(flatten(columnMajor), indices, 0);
  }
  return indices + (positionsAlong(x, 0) * sizeLike(area, x.dim(1)) + positionsAlong(x, 1)) * area;
}

Values importMaxPool(const Node& node) {
  const Value maxima = pool(node, ops::PoolKind::max, node.input(0));
  return {maxima, node.hasOutput(1) ? maximumIndices(node, node.input(0), maxima) : Value()};
}

Values importAveragePool(const Node& node) {
  return {pool(node, ops::PoolKind::average, node.input(0))};
}

Values importLpPool(const Node& node) {
  const Value x = node.input(0);
  const auto p = static_cast<double>(node.integer("p"));
  const Value positions =
      tapPositions(node.builder(), poolOf(node, ops::PoolKind::max, spatialRank(x)), imageOf(x));
  const Value sums = reduce(ops::ReduceKind::sum, gatherTaps(power(abs(x), p), positions), {-1});
  return {power(squeeze(sums, {-1}), 1 / p)};
}

Values importMaxUnpool(const Node& node) {
  const Value x = node.input(0);
  const size_t rank = spatialRank(x);
  const Integers kernel = spatialList(node, "kernel_shape", rank, 0);
  const Integers strides = spatialList(node, "strides", rank, 1);
  const Integers pads = spatialList(node, "pads", 2 * rank, 0);
  Dims shape = x.shape();
  for (size_t axis = 0; axis < rank; ++axis) {
    shape[axis + 2] =
        (shape[axis + 2] - 1) * strides[axis] + kernel[axis] - pads[axis] - pads[rank + axis];
  }
  const Value flat = emit(ops::Scatter{}, {filled(x, 0, {ops::elementCount(shape)}),
                                           reshape(node.input(1), {x.size()}), flatten(x)});
  Value y = reshape(flat, shape);
  const Dims wanted = node.optionalInput(2) ? node.knownDims(2) : shape;
  require(wanted.size() == shape.size(), "'output_shape' has ", wanted.size(),
          " entries, expected ", shape.size());
  for (int64_t axis = 0; axis < y.rank(); ++axis) {
    y = pad(y, axis, 0, wanted[axis] - shape[axis]);
  }
  return {y};
}

Values importCol2Im(const Node& node) {
  const Value columns = node.input(0);
  const Dims image = node.knownDims(1);
  const Integers block = node.knownIntegers(2);
  require(
      columns.rank() == 3 && block.size() == image.size() && block.size() <= ops::kMaxSpatialRank,
      "cannot fold ", columns.shape(), " into an image of ", image, " with blocks of ", block);
  const ops::Pool op{ops::PoolKind::max, withHeight(block, 1), windowOf(node, image.size())};
  const Value positions = toMatrix(tapPositions(node.builder(), op, image), -1);
  const Dim channels = floorDiv(columns.dim(1), positions.extent(1));
  // Each tap adds a row of all batches and channels. Those in the padding go to a spare last row.
  const Value taps =
      reshape(columns, {columns.dim(0) * channels, positions.dim(1), positions.dim(0)});
  const Dim area = ops::elementCount(image);
  const Value sums = emit(ops::Scatter{ops::ScatterKind::add},
                          {filled(taps, 0, {area + 1, taps.dim(0)}), flatten(positions),
                           toMatrix(transpose(taps, {2, 1, 0}), -1)});
  Dims shape = image;
  shape.insert(shape.begin(), {columns.dim(0), channels});
  return {reshape(transpose(slice(sums, 0, 0, area), {1, 0}), shape)};
}

}  // namespace

ops::Window windowOf(const Node& node, size_t rank) {
  const std::string mode = node.string("auto_pad", "NOTSET");
  const bool given = mode == "NOTSET" || mode.empty();
  require(given || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER",
          "'auto_pad' is '", mode, "', not NOTSET, VALID, SAME_UPPER or SAME_LOWER");
  const Integers pads = given ? spatialList(node, "pads", 2 * rank, 0) : Integers(2 * rank, 0);
  ops::Window window{withHeight(spatialList(node, "strides", rank, 1), 1),
                     withHeight(spatialList(node, "dilations", rank, 1), 1),
                     withHeight(std::span(pads).first(rank), 0),
                     withHeight(std::span(pads).last(rank), 0)};
  if (mode.starts_with("SAME")) {
    window.padding = mode == "SAME_UPPER" ? ops::Padding::same_upper : ops::Padding::same_lower;
  }
  return window;
}

Value convolve(const Node& node, Value x, Value weights, Value bias) {
  const ops::Conv op{windowOf(node, spatialRank(x)), node.integer("group", 1)};
  checkKernel(node, x, weights);
  const Value y =
      emit(op, {toChannelsLast(x), toChannelsLast(weights), biasOrZeros(bias, weights)});
  return toChannelsFirst(y, x.rank());
}

Value pool(const Node& node, ops::PoolKind kind, Value x) {
  return toChannelsFirst(emit(poolOf(node, kind, spatialRank(x)), {toChannelsLast(x)}), x.rank());
}

Operators windowOperators() {
  return {
      {"AveragePool", importAveragePool},
      {"CausalConvWithState", byDefinition},
      {"Col2Im", importCol2Im, "Constant `image_shape` and `block_shape`"},
      {"Conv", importConv},
      {"ConvTranspose", importConvTranspose},
      {"LpPool", importLpPool},
      {"MaxPool", importMaxPool},
      {"MaxUnpool", importMaxUnpool, "Constant `output_shape`"},
  };
}

}  // namespace quench::frontend
