#include <cmath>

#include "frontend/export/writers.h"

namespace quench::frontend::exporting {
namespace {

constexpr int64_t kCumProdOpset = 26;

/// ONNX takes factors for all axes or for none, and derives the sizes from them.
TensorId scalesOf(const ops::Resize& op, const Site& site) {
  const ops::Shape input = site.inputShape();
  std::vector<float> scales;
  for (const auto& [given, from, to] : llvm::zip(op.scales, input, op.shape)) {
    const float scale = given == 0 ? 1 : given;
    const bool isKnown = from.isConstant() && to.isConstant();
    require(given == 0 ? from == to
                       : !isKnown || std::floor(static_cast<float>(from.value()) * scale) ==
                                         static_cast<float>(to.value()),
            "ONNX's Resize cannot take ", input, " to ", op.shape, " with the factors ", op.scales);
    scales.push_back(scale);
  }
  return site.draft.constant(ops::Tensor::of({std::ssize(scales)}, scales));
}

}  // namespace

TensorId write(const ops::Reduce& op, const Site& site) {
  const std::string kind =
      op.kind == ops::ReduceKind::product ? "Prod" : camelCase(toString(op.kind));
  return site.draft.add("Reduce" + kind, {site.input(0), site.draft.integers(listOf(op.axes))},
                        {{"noop_with_empty_axes", int64_t{op.axes.empty()}}});
}

TensorId write(const ops::Softmax& op, const Site& site) {
  return site.draft.add("Softmax", site.inputs(), {{"axis", op.axis}});
}

/// RMSNormalization is spelt out, as it has no bias and few runtimes have it yet.
TensorId write(const ops::Norm& op, const Site& site) {
  Draft& draft = site.draft;
  if (op.kind == ops::NormKind::layer) {
    return draft.add("LayerNormalization", site.inputs(), {{"epsilon", op.epsilon}});
  }
  const TensorId x = site.input(0);
  const TensorId mean = draft.add("ReduceMean", {draft.add("Mul", {x, x}), draft.integers({-1})});
  const TensorId root = draft.add(
      "Sqrt", {draft.add("Add", {mean, draft.scalar(op.epsilon, ops::ElementType::f32)})});
  const TensorId scaled = draft.add("Mul", {draft.add("Div", {x, root}), site.input(1)});
  return draft.add("Add", {scaled, site.input(2)});
}

TensorId write(const ops::Cumulate& op, const Site& site) {
  const bool sums = op.kind == ops::ReduceKind::sum;
  require(sums || op.kind == ops::ReduceKind::product, "ONNX has no running ", op.kind);
  if (!sums) {
    site.draft.opset = std::max(site.draft.opset, kCumProdOpset);
  }
  return site.draft.add(sums ? "CumSum" : "CumProd", {site.input(0), site.sizes.scalar(op.axis)});
}

std::vector<TensorId> write(const ops::TopK& op, const Site& site) {
  return site.draft
      .addNode("TopK", {site.input(0), site.sizes.vector(std::span(op.shape).last(1))},
               {{"largest", int64_t{op.largest}}}, 2)
      .outputs;
}

TensorId write(const ops::Resize& op, const Site& site) {
  require(op.coordinates != ops::Coordinates::tf_half_pixel_for_nn, "ONNX dropped the mode '",
          op.coordinates, "' in opset 13");
  std::vector<TensorId> inputs{site.input(0), kAbsent};
  const auto followsSizes = [](const auto& axis) {
    const auto& [scale, from, to] = axis;
    return scale == 0 || (scale == 1 && from == to);
  };
  if (llvm::all_of(llvm::zip(op.scales, site.inputShape(), op.shape), followsSizes)) {
    inputs.insert(inputs.end(), {kAbsent, site.sizes.vector(op.shape)});
  } else {
    inputs.push_back(scalesOf(op, site));
  }
  const bool blends = op.interpolation != ops::Interpolation::nearest;
  return site.draft.add("Resize", inputs,
                        {{"mode", text(op.interpolation)},
                         {"coordinate_transformation_mode", text(op.coordinates)},
                         {"nearest_mode", text(op.rounding)},
                         {"cubic_coeff_a", op.cubicCoefficient},
                         {"exclude_outside", int64_t{blends && op.excludeOutside}},
                         {"antialias", int64_t{blends && op.antialias}}});
}

}  // namespace quench::frontend::exporting
