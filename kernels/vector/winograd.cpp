#include "kernels/vector/winograd.h"

#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installWinograd<kTarget>(WinogradKernels& table) {
  table.winograd[0] = {winogradInput<Target, 2>, winogradOutput<Target, 2>};
  table.winograd[1] = {winogradInput<Target, 4>, winogradOutput<Target, 4>};
}

}  // namespace quench::kernels
