#include "kernels/vector/elementwise.h"

#include "kernels/vector/target.h"
#include QUENCH_TARGET_HEADER(byte_table.h)

namespace quench::kernels {

template <>
void installElementwise<kTarget>(ElementwiseKernels& table) {
  table.unary = findUnary<Target>;
  table.binary = findBinary<Target>;
  table.compare = findComparison<Target>;
  table.select = select<Target>;
  table.rescaledAdd = mapRescaled<Target, ops::BinaryKind::add>;
  table.rescaledMultiply = mapRescaled<Target, ops::BinaryKind::mul>;
  table.clampBytes = clampBytes<Target>;
  table.lesserBytes = selectBytes<Target, ops::BinaryKind::min>;
  table.greaterBytes = selectBytes<Target, ops::BinaryKind::max>;
  table.lookUpBytes = QUENCH_TARGET::lookUpBytes;
  table.lookUpFloats = lookUp<float>;
}

}  // namespace quench::kernels
