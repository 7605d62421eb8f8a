#include "frontend/export/sizes.h"

#include "frontend/refusal.h"
#include "ops/dim_steps.h"

namespace quench::frontend::exporting {

TensorId Sizes::vector(std::span<const ops::Dim> dims) {
  if (std::ranges::all_of(dims, &ops::Dim::isConstant)) {
    return draft_.integers(llvm::map_to_vector(dims, [](const auto& dim) { return dim.value(); }));
  }
  return draft_.add("Concat",
                    llvm::map_to_vector(dims, [&](const auto& dim) { return entry(dim); }),
                    {{"axis", 0}});
}

TensorId Sizes::scalar(const ops::Dim& dim) {
  return dim.isConstant() ? draft_.constant(ops::Tensor::of<int64_t>({}, {dim.value()}))
                          : draft_.add("Squeeze", {entry(dim)});
}

TensorId Sizes::entry(const ops::Dim& dim) {
  const auto [place, added] = known_.try_emplace(toString(dim));
  if (added) {
    place->second = dim.isConstant() ? draft_.integers({dim.value()}) : compute(dim);
  }
  return place->second;
}

TensorId Sizes::compute(const ops::Dim& dim) {
  for (const Draft::Port& input : draft_.graph.inputs) {
    const int64_t axis = std::ranges::find(input.type.shape, dim) - input.type.shape.begin();
    if (axis < std::ssize(input.type.shape)) {
      return draft_.add("Shape", {input.tensor}, {{"start", axis}, {"end", axis + 1}});
    }
  }
  const std::optional<ops::DimStep> step = ops::lastStepOf(dim);
  require(step.has_value(), "the size ", dim, " is not a dimension of an input");
  const TensorId left = entry(step->left);
  const TensorId right = entry(step->right);
  using enum ops::DimStep::Kind;
  if (step->kind == floor_div) {
    // Div truncates, whereas Mod has the divisor's sign.
    return draft_.add("Div", {draft_.add("Sub", {left, draft_.add("Mod", {left, right})}), right});
  }
  if (step->kind == min || step->kind == max) {
    return draft_.add(step->kind == min ? "Min" : "Max", {left, right});
  }
  return draft_.add(step->kind == add ? "Add" : "Mul", {left, right});
}

}  // namespace quench::frontend::exporting
