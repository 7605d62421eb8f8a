#include "kernels/vector/rows.h"

#include "kernels/vector/target.h"

namespace quench::kernels {

template <>
void installRows<kTarget>(RowKernels& table) {
  table.softmaxOfRows = softmaxOfRows<Target>;
  table.softmaxOfColumns = softmaxOfColumns<Target>;
  table.norm = norm<Target>;
  table.exponentiateScores = exponentiateScores<Target>;
  table.sumOfRows = reduceRows<Target, Adding>;
  table.maximumOfRows = reduceRows<Target, KeepingGreatest>;
  table.findBest = findBest<Target>;
}

}  // namespace quench::kernels
