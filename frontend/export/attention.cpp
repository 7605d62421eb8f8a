// Attention, spelt out as two products and a softmax, which any runtime has.
#include "frontend/export/writers.h"

namespace quench::frontend::exporting {

/// The heads that share a key are the rows of one product, so no key or value is repeated.
TensorId write(const ops::Attention& op, const Site& site) {
  Draft& draft = site.draft;
  const ops::Ints headsFirst{0, 2, 1, 3};
  const ops::Shape query = ops::permute(site.type(0).shape, headsFirst);
  const ops::Shape value = ops::permute(site.type(2).shape, headsFirst);
  const int64_t sharing = query[1].value() / value[1].value();
  const auto regroup = [&](TensorId x, bool byKeyHead, const ops::Dim& columns) {
    const ops::Shape shape{query[0], byKeyHead ? value[1] : query[1],
                           query[2] * (byKeyHead ? sharing : 1), columns};
    return sharing == 1 ? x
                        : draft.add("Reshape", {x, site.sizes.vector(shape)}, {{"allowzero", 1}});
  };

  TensorId scores = draft.add(
      "MatMul", {regroup(site.input(0, headsFirst), true, query[3]), site.input(1, {0, 2, 3, 1})});
  scores = draft.add(
      "Mul", {regroup(scores, false, value[2]), draft.scalar(op.scale, ops::ElementType::f32)});
  const bool masked = site.inputCount() > 3;
  TensorId weights = draft.add(
      "Softmax", {masked ? draft.add("Add", {scores, site.input(3)}) : scores}, {{"axis", 3}});
  if (masked) {
    // A query whose keys are all masked gives zeros.
    weights = draft.add(
        "Where", {draft.add("IsNaN", {weights}), draft.scalar(0, ops::ElementType::f32), weights});
  }
  const TensorId result =
      draft.add("MatMul", {regroup(weights, true, value[2]), site.input(2, headsFirst)});
  return draft.add("Transpose", {regroup(result, false, value[3])}, {{"perm", listOf(headsFirst)}});
}

}  // namespace quench::frontend::exporting
