#include "quantization/check_scheme.h"

#include "ir/origin.h"
#include "quantization/channel_classes.h"
#include "quantization/float_weights.h"
#include "quantization/scheme_weights.h"

namespace quench::quantization {
namespace {

Status checkTensor(mlir::Value value, const TensorScheme& tensor, const ChannelClasses& classes,
                   std::vector<float>& classFactors) {
  for (const ChannelMap* map : {&tensor.equalization, &tensor.smoothing}) {
    for (const std::vector<float>* vector : {&map->factors, &map->shifts}) {
      QUENCH_REQUIRE(vector->empty() || std::ssize(*vector) == channelCount(value), "has ",
                     channelCount(value), " channels, not ", vector->size());
    }
    QUENCH_REQUIRE(llvm::all_of(map->factors, [](float factor) { return factor > 0; }),
                   "has a factor that is not positive");
  }
  const auto* found = classes.values().find(value);
  if (found == classes.values().end()) {
    QUENCH_REQUIRE(tensor.equalization.isIdentity(), "cannot be equalized");
    const auto takesShifts = [](auto* user) {
      return !hasFloatWeights(user) || readsNoPadding(user);
    };
    QUENCH_REQUIRE(tensor.smoothing.shifts.empty() || llvm::all_of(value.getUsers(), takesShifts),
                   "cannot be shifted, because a layer pads it");
    return {};
  }
  QUENCH_REQUIRE(tensor.smoothing.isIdentity() && tensor.equalization.shifts.empty(),
                 "can only be equalized");
  for (const auto [channel, id] : llvm::enumerate(found->second)) {
    float& agreed = classFactors[id];
    agreed = agreed == 0 ? tensor.equalization.factor(channel) : agreed;
    QUENCH_REQUIRE(agreed == tensor.equalization.factor(channel), "needs the factor ", agreed,
                   " in channel ", channel, ", to match the tensors that it is tied to");
  }
  return {};
}

}  // namespace

Status checkMaps(mlir::func::FuncOp function, const Scheme& scheme) {
  const Numbering numbering(function);
  const std::vector<std::string> names = numbering.tensorNames();
  const ChannelClasses classes(function);
  std::vector<float> classFactors(classes.count());
  classFactors[ChannelClasses::kPinned] = 1;
  for (const auto [value, tensor, name] : llvm::zip(numbering.tensors(), scheme.tensors, names)) {
    QUENCH_TRY(within(checkTensor(value, tensor, classes, classFactors), "tensor '", name, "'"));
  }
  return {};
}

Status checkRanges(mlir::func::FuncOp function, const Scheme& scheme) {
  const Numbering numbering(function);
  const IntegerPlan plan = planOf(function, numbering, scheme.layers);
  for (const mlir::OpOperand* use : plan.quantizedUses()) {
    const size_t index = numbering.indexOf(use->get());
    const bool isWide = plan.isWide(use->getOwner());
    QUENCH_REQUIRE(isWide ? scheme.tensors[index].wideRange : scheme.tensors[index].range,
                   "layer '", nn::nodeNameOf(use->getOwner()->getLoc()), "' needs a ",
                   isWide ? "wide_range" : "range", " for tensor '", numbering.tensorNames()[index],
                   "'");
  }
  return {};
}

}  // namespace quench::quantization
