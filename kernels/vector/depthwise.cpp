#include "kernels/vector/depthwise.h"

#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installDepthwise<kTarget>(DepthwiseKernels& table) {
  table.depthwise = {depthwise<FloatSums<Target>>, depthwise<IntegerSums<Target>>};
  table.stageStacked = stageStacked<Target>;
}

}  // namespace quench::kernels
