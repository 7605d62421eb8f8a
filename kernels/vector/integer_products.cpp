#include "kernels/vector/products.h"
#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installIntegerProducts<kTarget>(ProductKernels& table) {
  table.dotDepth = Target::kDotDepth;
  table.stage = stage<Target>;
  table.multiply.i8 = multiply<IntegerSums<Target>>;
}

}  // namespace quench::kernels
