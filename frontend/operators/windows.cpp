// Convolution and pooling. The core ops are channels-last and have two or three spatial axes, so
// each is wrapped in the way there from ONNX's layout and the way back.
#include "frontend/operators/table.h"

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

Values importConv(const Node& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  const ops::Conv op{windowOf(node, spatialRank(x)), node.integer("group", 1)};
  checkKernel(node, x, weights);
  const Value y = emit(op, {toChannelsLast(x), toChannelsLast(weights),
                            biasOrZeros(node.optionalInput(2), weights)});
  return {toChannelsFirst(y, x.rank())};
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

template <ops::PoolKind Kind>
Values importPool(const Node& node) {
  const Value x = node.input(0);
  const size_t rank = spatialRank(x);
  const ops::Pool op{Kind, withHeight(spatialList(node, "kernel_shape", rank, 0), 1),
                     windowOf(node, rank), node.flag("ceil_mode"), node.flag("count_include_pad")};
  return {toChannelsFirst(emit(op, {toChannelsLast(x)}), x.rank())};
}

}  // namespace

Operators windowOperators() {
  return {
      {"AveragePool", importPool<ops::PoolKind::average>},
      {"Conv", importConv},
      {"ConvTranspose", importConvTranspose},
      {"MaxPool", importPool<ops::PoolKind::max>},
  };
}

}  // namespace quench::frontend
