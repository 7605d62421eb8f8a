#include "kernels/vector/movement.h"

#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installMovement<kTarget>(MovementKernels& table) {
  table.copy = copy<Target>;
  table.pick = pick<Target>;
}

}  // namespace quench::kernels
