#include "kernels/vector/products.h"
#include "kernels/vector/target.h"

namespace quench::kernels {
namespace {

[[gnu::flatten]] void widen(const StagingCall& __restrict call) {
  for (int64_t row = 0; row < call.rows; ++row) {
    const std::byte* from = call.input.data + row * call.input.pitch;
    std::byte* to = call.result + row * call.columns * kLaneBytes;
    forEachStep<Target::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      Target::store(to + column * kLaneBytes, Target::loadHalves(from + column * 2, count), count);
    });
  }
}

}  // namespace

template <>
void installFloatProducts<kTarget>(ProductKernels& table) {
  table.multiply[static_cast<int>(Arithmetic::floats)] = multiply<FloatProducts<Target>>;
  table.stage[static_cast<int>(Conversion::widen)] = widen;
}

}  // namespace quench::kernels
