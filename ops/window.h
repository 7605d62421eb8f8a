// The geometry of a window that slides over the spatial axes, for convolution and pooling.
#pragma once

#include <array>

#include "ops/shape.h"

namespace quench::ops {

inline constexpr size_t kMaxSpatialRank = 3;
/// The limit on a window's size, stride, dilation and pads.
inline constexpr int64_t kMaxWindowExtent = int64_t{1} << 24;

/// With `same_*` the output has `ceil(input / stride)` elements and the pads follow from the
/// input's size. An odd pad goes after the input for `same_upper` and before it for `same_lower`.
QUENCH_NAMED_ENUM(Padding, given, same_upper, same_lower);

/// Each list has one entry for each spatial axis.
struct Window {
  Ints strides;
  Ints dilations;
  Ints padsBefore;
  Ints padsAfter;
  Padding padding = Padding::given;

  /// Stride and dilation one, and no pads.
  static Window dense(size_t spatialRank) {
    return {Ints(spatialRank, 1), Ints(spatialRank, 1), Ints(spatialRank, 0), Ints(spatialRank, 0)};
  }

  void fields(auto&& visit) {
    visit("strides", strides);
    visit("dilations", dilations);
    visit("pads_before", padsBefore);
    visit("pads_after", padsAfter);
    visit("padding", padding);
  }
};

/// One spatial axis, with every number known.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padBefore = 0;
  int64_t padAfter = 0;

  /// The input position under tap `tap` of window `position`. It may lie in the padding.
  int64_t source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padBefore;
  }
};

/// Depth, height and width. An op with fewer spatial axes has unit axes in front.
using WindowGeometry = std::array<WindowAxis, kMaxSpatialRank>;

/// `input` and `output` are whole shapes, and `size` has the spatial axes alone.
WindowGeometry resolveWindow(const Window& window, std::span<const int64_t> size,
                             const Extents& input, const Extents& output);

/// The spatial axes of a channels-last shape, or the kernel size of weights.
template <class List>
auto spatialAxes(const List& shape) {
  return std::span(shape).subspan(1, shape.size() - 2);
}

}  // namespace quench::ops
