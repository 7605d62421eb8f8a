#include "kernels/packing.h"

#include "kernels/microkernels/common.h"
#include "ops/groups.h"

namespace quench::kernels {

ops::WeightLayout preferredLayout(const ops::Op& op, const ops::TensorType& weights) {
  const int64_t groups = ops::groupsOf(op);
  const bool depthwise = groups > 1 && weights.shape[0] == groups && weights.shape.back() == 1;
  if (depthwise) {
    return {1, kOutputBlock, 1};
  }
  return {groups, kOutputBlock, weights.element == ops::ElementType::i8 ? kInt8InputBlock : 1};
}

}  // namespace quench::kernels
