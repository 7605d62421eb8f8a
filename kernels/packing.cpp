#include "kernels/packing.h"

#include "kernels/microkernels.h"

namespace quench::kernels {

ops::WeightLayout preferredLayout(const ops::Op& op, const ops::TensorType& weights) {
  int64_t groups = 1;
  if (const auto* conv = std::get_if<ops::Conv>(&op)) {
    groups = conv->groups;
  } else if (const auto* transposed = std::get_if<ops::ConvTranspose>(&op)) {
    groups = transposed->groups;
  }
  const bool depthwise = groups > 1 && weights.shape[0] == groups && weights.shape.back() == 1;
  if (depthwise) {
    return {1, kOutputBlock, 1};
  }
  return {groups, kOutputBlock, weights.element == ops::ElementType::i8 ? kInt8InputBlock : 1};
}

}  // namespace quench::kernels
