#include "kernels/vector/depthwise.h"
#include "kernels/vector/target.h"

namespace quench::kernels {
namespace {

/// f32 or f16.
template <int kElementBytes>
struct FloatInput : FloatProducts<Target> {
  static constexpr int kBytes = kElementBytes;
  static constexpr int kSlots = 1;
  static constexpr bool kIsCommon = kBytes == kLaneBytes;

  template <int>
  static Vector stack(const std::byte* const* rows, int64_t offset, int64_t count) {
    return kIsCommon ? V::loadFloats(rows[0] + offset, count)
                     : V::loadHalves(rows[0] + offset, count);
  }
};

}  // namespace

template <>
void installFloatDepthwise<kTarget>(DepthwiseKernels& table) {
  table.depthwise.f32 = chooseDepthwise<FloatInput<4>>;
  table.depthwise.f16 = chooseDepthwise<FloatInput<2>>;
}

}  // namespace quench::kernels
