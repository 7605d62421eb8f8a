// The com.microsoft ops that ONNX Runtime's optimizer leaves in float models. They are taken apart,
// for Quench's own passes to fuse as they see fit.
#include <cmath>

#include "frontend/operators/normalization.h"
#include "frontend/operators/products.h"
#include "frontend/operators/table.h"
#include "frontend/operators/windows.h"

namespace quench::frontend {
namespace {

using ops::UnaryKind;

Value activate(const Node& node, Value x, const std::vector<float>& parameters) {
  const std::string name = node.string("activation", "");
  const auto parameter = [&](size_t index) {
    require(index < parameters.size(), "the activation ", name, " has too few parameters");
    return parameters[index];
  };
  if (name.empty()) {
    return x;
  }
  if (name == "Relu") {
    return unary(UnaryKind::clamp, x, 0, INFINITY);
  }
  if (name == "Clip" || name == "HardSigmoid") {
    return unary(name == "Clip" ? UnaryKind::clamp : UnaryKind::hard_sigmoid, x, parameter(0),
                 parameter(1));
  }
  if (name == "LeakyRelu" || name == "Elu") {
    return unary(name == "Elu" ? UnaryKind::elu : UnaryKind::leaky_relu, x, parameter(0));
  }
  require(name == "Sigmoid" || name == "Tanh", "the activation '", name, "' is not supported");
  return unary(name == "Tanh" ? UnaryKind::tanh : UnaryKind::sigmoid, x);
}

Value plusOptional(Value x, Value addend) { return addend ? x + addend : x; }

Values importFusedConv(const Node& node) {
  const Value y = convolve(node, node.input(0), node.input(1), node.optionalInput(2));
  return {activate(node, plusOptional(y, node.optionalInput(3)), node.reals("activation_params"))};
}

Values importFusedGemm(const Node& node) {
  std::vector<float> parameters;
  for (const std::string_view name : {"activation_alpha", "activation_beta"}) {
    if (node.has(name)) {
      parameters.push_back(node.real(name));
    }
  }
  return {
      activate(node, gemm(node, node.input(0), node.input(1), node.optionalInput(2)), parameters)};
}

Values importFusedMatMul(const Node& node) {
  const auto operand = [&](size_t index, char letter) {
    Value x = node.input(index);
    x = node.flag(text("transBatch", letter)) ? moveAxis(x, 0, -2) : x;
    return node.flag(text("trans", letter)) && x.rank() > 1 ? moveAxis(x, -1, -2) : x;
  };
  return {matmul(operand(0, 'A'), operand(1, 'B')) * node.real("alpha", 1)};
}

template <UnaryKind Kind>
Values importBiasedGelu(const Node& node) {
  return {unary(Kind, plusOptional(node.input(0), node.optionalInput(1)))};
}

Values importQuickGelu(const Node& node) {
  const Value x = node.input(0);
  const float alpha = node.real("alpha", 1.702F);
  return {alpha == 1 ? unary(UnaryKind::silu, x) : x * unary(UnaryKind::sigmoid, x * alpha)};
}

constexpr float kDefaultEpsilon = 1e-12F;

/// The outputs between the result and the sum are for training.
template <ops::NormKind Kind>
Values importSkipNormalization(const Node& node) {
  const bool hasShift = Kind == ops::NormKind::layer;
  const Value sum =
      plusOptional(node.input(0) + node.input(1), node.optionalInput(hasShift ? 4 : 3));
  const Value y = normalize({Kind, node.real("epsilon", kDefaultEpsilon)}, sum, -1, node.input(2),
                            hasShift ? node.optionalInput(3) : Value());
  return {y, {}, {}, sum};
}

Values importEmbedLayerNormalization(const Node& node) {
  const Value tokens = node.input(0);
  const Value positions = node.optionalInput(8) ? node.input(8) : positionsAlong(tokens, 1);
  Value sum = gather(node.input(2), tokens, 0) + gather(node.input(3), positions, 0);
  if (const Value segments = node.optionalInput(1)) {
    sum = sum + gather(node.input(4), segments, 0);
  }
  const Value y = normalize({ops::NormKind::layer, node.real("epsilon", kDefaultEpsilon)}, sum, -1,
                            node.input(5), node.input(6));
  const Value mask = node.optionalInput(7);
  const Value lengths = mask ? squeeze(reduce(ops::ReduceKind::sum, mask, {1}), {1})
                             : filled(tokens, 0, {tokens.dim(0)});
  return {y, lengths, sum};
}

}  // namespace

Operators fusedOperators() {
  return {
      {"com.microsoft.BiasGelu", importBiasedGelu<UnaryKind::gelu>},
      {"com.microsoft.EmbedLayerNormalization", importEmbedLayerNormalization},
      {"com.microsoft.FastGelu", importBiasedGelu<UnaryKind::gelu_tanh>},
      {"com.microsoft.FusedConv", importFusedConv},
      {"com.microsoft.FusedGemm", importFusedGemm},
      {"com.microsoft.FusedMatMul", importFusedMatMul},
      {"com.microsoft.Gelu", importBiasedGelu<UnaryKind::gelu>},
      {"com.microsoft.QuickGelu", importQuickGelu},
      {"com.microsoft.SkipLayerNormalization", importSkipNormalization<ops::NormKind::layer>},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       importSkipNormalization<ops::NormKind::rms>},
  };
}

}  // namespace quench::frontend
