#include "kernels/vector/reductions.h"

#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installReductions<kTarget>(ReductionKernels& table) {
  table.maximum = {maximum<Target, float>, maximum<Target, int8_t>};
  table.maximumOfI16 = maximum<Target, int16_t>;
  table.sum = {reduceWindows<Target, FloatSum<Target>>, reduceWindows<Target, ByteSum<Target>>};
  table.blend = {blend<Target, float>, blend<Target, int8_t>};
}

}  // namespace quench::kernels
