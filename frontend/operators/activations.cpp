// Activation functions that have parameters.
#include <limits>

#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

using ops::BinaryKind;
using ops::UnaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Values importRelu(const Node& node) {
  return {unary(UnaryKind::clamp, node.input(0), 0, kInfinity)};
}

/// A limit of Clip, if it is a constant that a float holds exactly.
std::optional<float> fixedLimit(const Node& node, std::string_view name, size_t index, float none) {
  const Value limit = node.optionalInput(index);
  if (!limit) {
    return node.has(name) ? node.real(name) : none;
  }
  const std::optional<double> number = limit.scalar();
  const bool exact = number &&
                     (limit.element() == ElementType::f32 || std::abs(*number) < 0x1p53) &&
                     static_cast<float>(*number) == *number;
  return exact ? std::optional<float>(*number) : std::nullopt;
}

Values importClip(const Node& node) {
  Value x = node.input(0);
  const std::optional<float> low = fixedLimit(node, "min", 1, -kInfinity);
  const std::optional<float> high = fixedLimit(node, "max", 2, kInfinity);
  if (low && high) {
    return {unary(UnaryKind::clamp, x, std::min(*low, *high), *high)};
  }
  if (const Value limit = node.optionalInput(1)) {
    x = max(x, reshape(limit, {}));
  }
  if (const Value limit = node.optionalInput(2)) {
    x = min(x, reshape(limit, {}));
  }
  return {x};
}

template <UnaryKind Kind>
Values importWithParameters(const Node& node) {
  return {unary(Kind, node.input(0), node.real("alpha"), node.real("beta", 0))};
}

Values importPRelu(const Node& node) {
  const Value x = node.input(0);
  Value slope = node.input(1);
  if (node.opset() < 7 && slope.rank() == 1 && x.rank() > 1) {
    slope = alongAxis(slope, 1, x.rank());
  }
  return {binary(BinaryKind::prelu, x, slope)};
}

Values importSelu(const Node& node) {
  return {unary(UnaryKind::elu, node.input(0), node.real("alpha")) * node.real("gamma")};
}

Values importGelu(const Node& node) {
  const bool exact = node.oneOf("approximate", {"none", "tanh"}) == "none";
  return {unary(exact ? UnaryKind::gelu : UnaryKind::gelu_tanh, node.input(0))};
}

Values importSwish(const Node& node) {
  return node.real("alpha") == 1 ? Values{unary(UnaryKind::silu, node.input(0))} : node.expand();
}

}  // namespace

Operators activationOperators() {
  return {
      {"Celu", byDefinition},
      {"Clip", importClip},
      {"Elu", importWithParameters<UnaryKind::elu>},
      {"Gelu", importGelu},
      {"HardSigmoid", importWithParameters<UnaryKind::hard_sigmoid>},
      {"LeakyRelu", importWithParameters<UnaryKind::leaky_relu>},
      {"Mish", byDefinition},
      {"PRelu", importPRelu},
      {"Relu", importRelu},
      {"Selu", importSelu},
      {"Shrink", byDefinition},
      {"Softsign", byDefinition},
      {"Swish", importSwish},
      {"ThresholdedRelu", byDefinition},
  };
}

}  // namespace quench::frontend
