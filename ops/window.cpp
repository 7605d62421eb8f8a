#include "ops/window.h"

#include <algorithm>

namespace quench::ops {

WindowGeometry resolveWindow(const Window& window, std::span<const int64_t> size,
                             const Extents& input, const Extents& output) {
  WindowGeometry geometry;
  for (size_t index = 0; index < size.size(); ++index) {
    WindowAxis& axis = geometry[kMaxSpatialRank - size.size() + index];
    axis = {input[index + 1],       output[index + 1],       size[index],
            window.strides[index],  window.dilations[index], window.padsBefore[index],
            window.padsAfter[index]};
    if (window.padding != Padding::given) {
      const int64_t reach = (axis.output - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
      const int64_t total = std::max<int64_t>(reach - axis.input, 0);
      axis.padBefore = window.padding == Padding::same_upper ? total / 2 : total - total / 2;
      axis.padAfter = total - axis.padBefore;
    }
  }
  return geometry;
}

}  // namespace quench::ops
