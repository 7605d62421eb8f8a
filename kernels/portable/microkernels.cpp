#include "kernels/portable/vectors.h"
#include "kernels/vector/table.h"

namespace quench::kernels {

Microkernels portableMicrokernels() {
  return instantiate<portable::Vectors>("portable", lookUp<int8_t>);
}

}  // namespace quench::kernels
