#include "targets/op_names.h"

#include <map>

namespace quench::targets {
namespace {

constexpr std::string_view kDepthwise = "depthwise";

using Samples = std::map<std::string, ops::Op, std::less<>>;

Samples listSamples() {
  std::vector<ops::Op> all{ops::Lookup{},
                           ops::Quantize{},
                           ops::Dequantize{},
                           ops::Conv{},
                           ops::ConvTranspose{},
                           ops::Linear{},
                           ops::MatMul{},
                           ops::Pool{ops::PoolKind::max},
                           ops::Pool{ops::PoolKind::average},
                           ops::Softmax{},
                           ops::Norm{ops::NormKind::layer},
                           ops::Norm{ops::NormKind::rms},
                           ops::Resize{},
                           ops::Reshape{},
                           ops::Transpose{},
                           ops::Slice{},
                           ops::Concat{},
                           ops::Pad{},
                           ops::Broadcast{}};
  for (size_t kind = 0; kind < enumNames(ops::UnaryKind{}).size(); ++kind) {
    all.emplace_back(ops::Unary{static_cast<ops::UnaryKind>(kind)});
  }
  for (size_t kind = 0; kind < enumNames(ops::ReduceKind{}).size(); ++kind) {
    all.emplace_back(ops::Reduce{static_cast<ops::ReduceKind>(kind)});
  }
  using enum ops::BinaryKind;
  for (const ops::BinaryKind kind : {add, sub, mul, div, pow, min, max, prelu}) {
    all.emplace_back(ops::Binary{kind});
  }
  Samples samples{{std::string(kDepthwise), ops::Conv{}}};
  for (const ops::Op& op : all) {
    samples.emplace(ops::kindOf(op), op);
  }
  return samples;
}

const Samples& samples() {
  static const Samples all = listSamples();
  return all;
}

}  // namespace

const std::vector<std::string>& opNames() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> keys;
    for (const auto& [name, op] : samples()) {
      keys.push_back(name);
    }
    return keys;
  }();
  return names;
}

const ops::Op& sampleOp(std::string_view name) { return samples().find(name)->second; }

std::vector<ops::ElementType> typesOf(std::string_view name) {
  using enum ops::ElementType;
  const ops::Op& op = sampleOp(name);
  if (ops::hasWeights(op) || onlyMoves(op) || onlySelects(op)) {
    return {f32, i8, i16};
  }
  if (ops::isOneOf<ops::Quantize, ops::Dequantize>(op)) {
    return {i8, i16};
  }
  if (ops::isOneOf<ops::Lookup>(op)) {
    return {i8};
  }
  constexpr std::array kRescaled{"matmul",       "add",        "mul",
                                 "average_pool", "reduce_sum", "reduce_mean"};
  return std::ranges::count(kRescaled, name) > 0 ? std::vector{f32, i8} : std::vector{f32};
}

bool isNamed(const ops::Graph& graph, const ops::Node& node, std::string_view name) {
  if (name != kDepthwise) {
    return name == ops::kindOf(node.op);
  }
  const auto* conv = std::get_if<ops::Conv>(&node.op);
  return conv && conv->groups > 1 && graph.typeOf(node.inputs[0]).shape.back() == conv->groups &&
         graph.typeOf(node.outputs[0]).shape.back() == conv->groups;
}

std::span<const ops::ValueId> dataOperands(const ops::Node& node) {
  const bool hasSeveral = ops::isOneOf<ops::Binary, ops::MatMul, ops::Concat>(node.op);
  return std::span(node.inputs).first(hasSeveral || node.inputs.empty() ? node.inputs.size() : 1);
}

bool onlyMoves(const ops::Op& op) {
  const auto* resize = std::get_if<ops::Resize>(&op);
  return (resize && resize->interpolation == ops::Interpolation::nearest) ||
         ops::isOneOf<ops::Reshape, ops::Transpose, ops::Slice, ops::Concat, ops::Pad,
                      ops::Broadcast>(op);
}

bool onlySelects(const ops::Op& op) {
  constexpr std::array kKinds{"clamp", "min", "max", "max_pool", "reduce_min", "reduce_max"};
  return std::ranges::count(kKinds, ops::kindOf(op)) > 0;
}

}  // namespace quench::targets
