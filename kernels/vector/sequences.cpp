#include "kernels/vector/cells.h"
#include "kernels/vector/small_products.h"
#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installSequences<kTarget>(SequenceKernels& table) {
  table.multiplySmall = multiplySmall<Target>;
  table.rnnStep = rnnStep<Target>;
  table.gruReset = gruReset<Target>;
  table.gruStep = gruStep<Target>;
  table.lstmStep = lstmStep<Target>;
}

}  // namespace quench::kernels
