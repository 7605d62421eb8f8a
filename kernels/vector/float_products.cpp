#include "kernels/vector/products.h"
#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installFloatProducts<kTarget>(ProductKernels& table) {
  table.lanes = Target::kLanes;
  table.multiply.f32 = multiply<FloatSums<Target>>;
}

}  // namespace quench::kernels
