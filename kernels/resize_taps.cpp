#include "kernels/resize_taps.h"

#include <cmath>

namespace quench::kernels {
namespace {

/// Where in the input, in elements, the centre of output element `x` lies. Multiplying before
/// dividing keeps exact ties exact, which decides nearest neighbours.
double sourceCoordinate(const ops::Resize& op, double factor, double input, double output,
                        double x) {
  const auto unscale = [&](double value) {
    return factor == 0 ? value * input / output : value / factor;
  };
  const double exactOutput = factor == 0 ? output : input * factor;
  switch (op.coordinates) {
    case ops::Coordinates::asymmetric:
      return unscale(x);
    case ops::Coordinates::align_corners:
      return output == 1 || exactOutput == 1 ? 0 : x * (input - 1) / (exactOutput - 1);
    case ops::Coordinates::tf_half_pixel_for_nn:
      return unscale(x + 0.5);
    case ops::Coordinates::half_pixel_symmetric:
      return input / 2 * (1 - output / exactOutput) + unscale(x + 0.5) - 0.5;
    case ops::Coordinates::pytorch_half_pixel:
      return output == 1 ? 0 : unscale(x + 0.5) - 0.5;
    case ops::Coordinates::half_pixel:
      break;
  }
  return unscale(x + 0.5) - 0.5;
}

double nearest(ops::NearestRounding rounding, double coordinate) {
  switch (rounding) {
    case ops::NearestRounding::round_prefer_floor:
      return std::ceil(coordinate - 0.5);
    case ops::NearestRounding::round_prefer_ceil:
      return std::floor(coordinate + 0.5);
    case ops::NearestRounding::ceil:
      return std::ceil(coordinate);
    case ops::NearestRounding::floor:
      break;
  }
  return std::floor(coordinate);
}

/// Keys' cubic convolution kernel.
double cubic(double distance, double a) {
  if (distance <= 1) {
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  }
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

}  // namespace

ResizeTaps::ResizeTaps(const ops::Resize& op, size_t axis, int64_t input, int64_t output,
                       int64_t position)
    : op_(&op), input_(input) {
  const double factor = op.scales[axis];
  const auto inputSize = static_cast<double>(input);
  const auto outputSize = static_cast<double>(output);
  // Only a factor at odds with the sizes gets near these limits. They keep the casts defined.
  coordinate_ =
      std::clamp(sourceCoordinate(op, factor, inputSize, outputSize, static_cast<double>(position)),
                 -4 * inputSize - 4, 4 * inputSize + 4);
  if (op.interpolation == ops::Interpolation::nearest) {
    first_ = static_cast<int64_t>(nearest(op.rounding, coordinate_));
    return;
  }
  if (op.antialias) {
    filterScale_ = std::clamp(factor == 0 ? outputSize / inputSize : factor, 1 / inputSize, 1.0);
  }
  const double radius = (op.interpolation == ops::Interpolation::linear ? 1 : 2) / filterScale_;
  first_ = static_cast<int64_t>(std::floor(coordinate_ - radius)) + 1;
  count_ = static_cast<int64_t>(std::ceil(2 * radius));
  if (op.antialias || op.excludeOutside) {
    double sum = 0;
    for (int64_t tap = 0; tap < count_; ++tap) {
      sum += rawWeight(tap);
    }
    total_ = sum == 0 ? 1 : sum;
  }
}

bool ResizeTaps::isIdentity(const ops::Resize& op, size_t axis, int64_t input, int64_t output) {
  return input == output && (op.scales[axis] == 0 || op.scales[axis] == 1);
}

double ResizeTaps::rawWeight(int64_t tap) const {
  if (op_->interpolation == ops::Interpolation::nearest) {
    return 1;
  }
  if (op_->excludeOutside && source(tap) != first_ + tap) {
    return 0;
  }
  const double distance = std::fabs(static_cast<double>(first_ + tap) - coordinate_) * filterScale_;
  return op_->interpolation == ops::Interpolation::linear ? std::max(1 - distance, 0.0)
                                                          : cubic(distance, op_->cubicCoefficient);
}

}  // namespace quench::kernels
