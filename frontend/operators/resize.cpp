// Resize, and Upsample which it replaced.
#include <cmath>

#include "frontend/operators/sampling.h"
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

QUENCH_NAMED_ENUM(AspectPolicy, stretch, not_larger, not_smaller);

/// `floor(size * scale)`. The product is in binary32, as in ONNX's shape inference.
Dim scaledSize(const Dim& size, float scale) {
  require(scale > 0 && scale <= ops::kMaxWindowExtent, "the scale ", scale, " is out of range");
  if (size.isConstant()) {
    return static_cast<int64_t>(static_cast<float>(size.value()) * scale);
  }
  constexpr int64_t kDenominator = 1024;
  const float numerator = scale * kDenominator;
  require(numerator == std::floor(numerator),
          "a symbolic size needs a scale that is a multiple of ", "1/", kDenominator, ", not ",
          scale, "; fix the size with --shape");
  return floorDiv(size * static_cast<int64_t>(numerator), kDenominator);
}

ops::Resize unchangedSize(Value x) {
  return {.shape = x.type().shape, .scales = ops::Floats(x.rank(), 0)};
}

void setScales(ops::Resize& op, Value x, const Integers& axes, const std::vector<double>& scales) {
  require(scales.size() == axes.size(), "'scales' has ", scales.size(), " entries, expected ",
          axes.size());
  for (size_t index = 0; index < axes.size(); ++index) {
    const int64_t axis = x.axis(axes[index]);
    op.scales[axis] = static_cast<float>(scales[index]);
    op.shape[axis] = scaledSize(x.dim(axis), op.scales[axis]);
  }
}

void setSizes(ops::Resize& op, Value x, const Integers& axes, const Node& node) {
  const Dims sizes = node.knownDims(3);
  require(sizes.size() == axes.size(), "'sizes' has ", sizes.size(), " entries, expected ",
          axes.size());
  const auto policy = node.choice<AspectPolicy>("keep_aspect_ratio_policy");
  if (policy == AspectPolicy::stretch) {
    for (size_t index = 0; index < axes.size(); ++index) {
      op.shape[x.axis(axes[index])] = sizes[index];
    }
    return;
  }
  std::vector<double> ratios;
  for (const int64_t size : node.knownIntegers(3)) {
    ratios.push_back(static_cast<double>(size) /
                     static_cast<double>(x.extent(axes[ratios.size()])));
  }
  const double scale =
      policy == AspectPolicy::not_larger ? std::ranges::min(ratios) : std::ranges::max(ratios);
  require(scale > 0 && scale <= ops::kMaxWindowExtent, "cannot resize ", x.shape(), " to ", sizes);
  for (const int64_t axis : axes) {
    op.scales[x.axis(axis)] = static_cast<float>(scale);
    op.shape[x.axis(axis)] = std::llround(scale * static_cast<double>(x.extent(axis)));
  }
}

/// Interpolation exists only on f32.
Value resample(const ops::Resize& op, Value x) {
  if (op.interpolation == ops::Interpolation::nearest || !ops::isInteger(x.element())) {
    return emit(op, {x});
  }
  return cast(unary(ops::UnaryKind::round, emit(op, {cast(x, ElementType::f32)})), x.element());
}

Value crop(const Node& node, const ops::Resize& op, const Integers& axes) {
  Value y = cast(node.input(0), ElementType::f32);
  const Value region = reshape(cast(node.input(1), ElementType::f32), {2, std::ssize(axes)});
  for (int64_t index = 0; index < std::ssize(axes); ++index) {
    const Value ends = entry(region, 1, index);
    y = cropAndResize(op, y, y.axis(axes[index]), entry(ends, 0, 0), entry(ends, 0, 1),
                      node.real("extrapolation_value"));
  }
  return cast(y, node.input(0).element());
}

/// Also Resize at opset 10.
Values importUpsample(const Node& node) {
  const Value x = node.input(0);
  const std::vector<float> listed = node.reals("scales");
  const std::vector<double> scales =
      node.has("scales") ? std::vector<double>(listed.begin(), listed.end()) : node.knownReals(1);
  ops::Resize op = unchangedSize(x);
  setScales(op, x, axesBetween(0, x.rank()), scales);
  op.interpolation = node.string("mode") == "bilinear" ? ops::Interpolation::linear
                                                       : node.choice<ops::Interpolation>("mode");
  op.coordinates = ops::Coordinates::asymmetric;
  // ONNX leaves the rounding open. This is what ONNX Runtime does.
  const bool shrinks = std::ranges::all_of(scales, [](double scale) { return scale <= 1; });
  op.rounding = shrinks ? ops::NearestRounding::ceil : ops::NearestRounding::floor;
  return {resample(op, x)};
}

Values importResize(const Node& node) {
  if (node.opset() < 11) {
    return importUpsample(node);
  }
  const Value x = node.input(0);
  const auto isGiven = [&](size_t index) {
    return node.optionalInput(index) && node.input(index).size() != 0;
  };
  require(isGiven(2) != isGiven(3), "exactly one of 'scales' and 'sizes' must be given");
  const Integers axes = node.integers("axes", axesBetween(0, x.rank()));
  ops::Resize op = unchangedSize(x);
  isGiven(2) ? setScales(op, x, axes, node.knownReals(2)) : setSizes(op, x, axes, node);
  op.interpolation = node.choice<ops::Interpolation>("mode");
  op.rounding = node.choice<ops::NearestRounding>("nearest_mode");
  op.cubicCoefficient = node.real("cubic_coeff_a");
  op.excludeOutside = node.flag("exclude_outside");
  op.antialias = node.flag("antialias");
  if (node.string("coordinate_transformation_mode") == "tf_crop_and_resize") {
    require(
        isGiven(3) && !op.antialias && !op.excludeOutside,
        "tf_crop_and_resize needs 'sizes', and takes neither 'antialias' nor 'exclude_outside'");
    return {crop(node, op, axes)};
  }
  op.coordinates = node.choice<ops::Coordinates>("coordinate_transformation_mode");
  return {resample(op, x)};
}

}  // namespace

Operators resizeOperators() {
  return {
      {"Resize", importResize, "Constant `scales` and `sizes`"},
      {"Upsample", importUpsample, "Constant `scales`"},
  };
}

}  // namespace quench::frontend
