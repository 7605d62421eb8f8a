#include "kernels/vector/reductions.h"

#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installReductions<kTarget>(ReductionKernels& table) {
  table.maximum = {reduceWindows<Target, FloatMaximum<Target>>, byteMaximum<Target>};
  table.sum = {reduceWindows<Target, FloatSum<Target>>, reduceWindows<Target, ByteSum<Target>>};
  table.softmax = softmax<Target>;
  table.norm = norm<Target>;
  table.blend = {blend<Target, float>, blend<Target, int8_t>};
}

}  // namespace quench::kernels
