// Resizing. The host works out the taps in binary64, which devices need not have, with the formulas
// of ONNX's Resize in the order in which the simulator rounds them.
#include <algorithm>
#include <cmath>

#include "targets/opencl/lowering.h"

namespace quench::opencl {
namespace {

class ResizedAxis {
 public:
  ResizedAxis(const quench_op& op, uint32_t axis)
      : input_(static_cast<double>(quench_op_input(&op, 0).shape[axis])),
        output_(static_cast<double>(quench_op_output(&op, 0).shape[axis])),
        factor_(quench_op_floats(&op, "scales").values[axis]),
        coordinates_(quench_op_text(&op, "coordinates")),
        rounding_(quench_op_text(&op, "rounding")),
        isCubic_(std::string_view(quench_op_text(&op, "interpolation")) == "cubic"),
        coefficient_(quench_op_float(&op, "cubic_coefficient", 0)),
        excludesOutside_(quench_op_integer(&op, "exclude_outside", 0) != 0) {
    expect(factor_ >= 0 && std::isfinite(factor_));
  }

  bool isIdentity() const { return input_ == output_ && (factor_ == 0 || factor_ == 1); }
  int tapCount() const { return isCubic_ ? 4 : 2; }

  int nearest(int position) const {
    if (isIdentity()) {
      return position;
    }
    const double at = centre(position);
    if (rounding_ == "round_prefer_floor") {
      return inside(std::ceil(at - 0.5));
    }
    if (rounding_ == "round_prefer_ceil") {
      return inside(std::floor(at + 0.5));
    }
    require(rounding_ == "ceil" || rounding_ == "floor", "it has no such rounding");
    return inside(rounding_ == "ceil" ? std::ceil(at) : std::floor(at));
  }

  void addTaps(int position, std::vector<Tap>& taps) const {
    const double at = centre(position);
    const double first = std::floor(at - (isCubic_ ? 2 : 1)) + 1;
    std::array<double, 4> weights{};
    double total = 0;
    for (int tap = 0; tap < tapCount(); ++tap) {
      const bool isExcluded = excludesOutside_ && inside(first + tap) != first + tap;
      weights[tap] = isExcluded ? 0 : filter(std::fabs(first + tap - at));
      total += weights[tap];
    }
    const double divisor = excludesOutside_ && total != 0 ? total : 1;
    for (int tap = 0; tap < tapCount(); ++tap) {
      taps.push_back({inside(first + tap), static_cast<float>(weights[tap] / divisor)});
    }
  }

 private:
  int inside(double position) const {
    return static_cast<int>(std::clamp(position, 0.0, input_ - 1));
  }
  double unscale(double x) const { return factor_ == 0 ? x * input_ / output_ : x / factor_; }

  /// Where in the input an element of the result lies.
  double centre(double x) const {
    const double exactOutput = factor_ == 0 ? output_ : input_ * factor_;
    double at = unscale(x + 0.5) - 0.5;
    if (coordinates_ == "asymmetric") {
      at = unscale(x);
    } else if (coordinates_ == "align_corners") {
      at = output_ == 1 || exactOutput == 1 ? 0 : x * (input_ - 1) / (exactOutput - 1);
    } else if (coordinates_ == "tf_half_pixel_for_nn") {
      at = unscale(x + 0.5);
    } else if (coordinates_ == "half_pixel_symmetric") {
      at = input_ / 2 * (1 - output_ / exactOutput) + unscale(x + 0.5) - 0.5;
    } else if (coordinates_ == "pytorch_half_pixel") {
      at = output_ == 1 ? 0 : at;
    } else {
      require(coordinates_ == "half_pixel", "it has no such coordinates");
    }
    return std::clamp(at, -4 * input_ - 4, 4 * input_ + 4);
  }

  double filter(double distance) const {
    const double a = coefficient_;
    if (!isCubic_) {
      return std::max(1 - distance, 0.0);
    }
    if (distance <= 1) {
      return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    }
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
  }

  double input_;
  double output_;
  double factor_;
  std::string_view coordinates_;
  std::string_view rounding_;
  bool isCubic_;
  double coefficient_;
  bool excludesOutside_;
};

/// One launch for each axis that changes, from the last to the first, with floats between them.
void interpolate(Builder& builder, const quench_op& op) {
  const auto [input, result] = checkedEnds(op);
  require(quench_op_integer(&op, "antialias", 0) == 0, "it does not antialias");
  const Call whole = builder.callFor(op);
  expect(whole.isInteger == op.has_rescale);
  if (op.fixed_order && !whole.isInteger) {
    builder.needSubnormals(op);
  }
  std::vector<uint32_t> axes;
  for (uint32_t axis = input.rank; axis-- > 0;) {
    if (!ResizedAxis(op, axis).isIdentity()) {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) {
    const auto count = static_cast<int>(input.count);
    const Resample copy{1, 1, count, builder.addConstant(bytesOf<Tap>({{Tap{0, 1}}})), 1};
    builder.launch(Kernel::resample, whole, divideUp(count, lane_count), copy);
    return;
  }

  Call previous = whole;
  for (const uint32_t axis : axes) {
    const ResizedAxis resized(op, axis);
    Resample shape{static_cast<int>(input.shape[axis]), static_cast<int>(result.shape[axis]),
                   static_cast<int>(strideOf(result, axis)), 0, resized.tapCount()};
    const int64_t rows = extentOf(input, 0, axis) * shape.output;
    Call call = whole;
    if (axis != axes.front()) {
      call.first = call.second = previous.result;
      call.isInteger = false;
    }
    if (axis != axes.back()) {
      call.result = builder.addSlot(extentOf(input, 0, axis) * extentOf(result, axis, result.rank) *
                                    sizeof(float));
      call.operands = {.firstZero = whole.operands.firstZero,
                       .firstScale = 1,
                       .resultIsFloat = 1,
                       .low = -INFINITY,
                       .high = INFINITY};
    }
    std::vector<Tap> taps;
    for (int position = 0; position < shape.output; ++position) {
      resized.addTaps(position, taps);
    }
    shape.taps = builder.addConstant(bytesOf<Tap>(taps));
    builder.launch(Kernel::resample, call, rows * divideUp(shape.inner, lane_count), shape);
    previous = call;
  }
}

}  // namespace

void lowerResize(Builder& builder, const quench_op& op) {
  const std::string_view interpolation = quench_op_text(&op, "interpolation");
  if (interpolation == "linear" || interpolation == "cubic") {
    interpolate(builder, op);
    return;
  }
  require(interpolation == "nearest", "it has no such interpolation");
  const auto [input, result] = checkedEnds(op);
  Sources sources(input.rank);
  for (uint32_t axis = 0; axis < input.rank; ++axis) {
    const ResizedAxis resized(op, axis);
    for (int position = 0; position < result.shape[axis]; ++position) {
      sources[axis].push_back(resized.nearest(position));
    }
  }
  lowerGather(builder, op, sources);
}

}  // namespace quench::opencl
