#include "quantization/integer_weights.h"

#include <cmath>

#include "ir/constants.h"

namespace quench::quantization {
namespace {

template <class T>
std::vector<T> forEachChannel(mlir::Value constant, int64_t channels) {
  const std::span<const T> values = nn::constantOf(constant)->as<T>();
  return values.size() == 1 ? std::vector(channels, values[0])
                            : std::vector(values.begin(), values.end());
}

}  // namespace

std::optional<IntegerWeights> IntegerWeights::of(mlir::Operation* op) {
  auto source = ops::hasWeights(nn::specOf(op))
                    ? op->getOperand(1).getDefiningOp<nn::DequantizeOp>()
                    : nullptr;
  if (!source || !llvm::all_of(source->getOperands(), nn::constantOf) ||
      nn::typeOf(source.getInput()).element != ops::ElementType::i8 ||
      (!nn::scalarOf(source.getScale()) && source.spec().axis != 0)) {
    return std::nullopt;
  }
  const int64_t channels = nn::shapeOf(source)[0].value();
  return IntegerWeights{source.getInput(), forEachChannel<float>(source.getScale(), channels),
                        forEachChannel<int8_t>(source.getZeroPoint(), channels)};
}

std::span<const int8_t> IntegerWeights::row(size_t channel) const {
  const std::span<const int8_t> all = nn::constantOf(values)->as<int8_t>();
  const size_t depth = all.size() / scales.size();
  return all.subspan(channel * depth, depth);
}

std::vector<int16_t> IntegerWeights::centred() const {
  std::vector<int16_t> result;
  for (const auto& [channel, zeroPoint] : llvm::enumerate(zeroPoints)) {
    for (const int8_t weight : row(channel)) {
      result.push_back(static_cast<int16_t>(weight - zeroPoint));
    }
  }
  return result;
}

std::optional<IntegerBias> IntegerBias::of(mlir::Operation* op, const IntegerWeights& weights,
                                           float inputScale) {
  const std::optional<ops::TensorView> real = nn::constantOf(op->getOperand(2));
  if (!real) {
    return std::nullopt;
  }
  IntegerBias bias{{}, weights.scales};
  for (auto [value, scale] : llvm::zip(real->as<float>(), bias.scales)) {
    scale *= inputScale;
    // A channel of zeros may come with a scale of zero.
    const double steps = value == 0 ? 0 : std::nearbyint(double{value} / scale);
    if (!std::isfinite(scale) || !(std::fabs(steps) <= INT32_MAX)) {
      return std::nullopt;
    }
    bias.steps.push_back(static_cast<int32_t>(steps));
  }
  return bias;
}

}  // namespace quench::quantization
