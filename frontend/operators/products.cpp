// Matrix products.
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

Values importMatMul(const Node& node) { return {matmul(node.input(0), node.input(1))}; }

Values importGemm(const Node& node) {
  require(node.input(0).rank() == 2 && node.input(1).rank() == 2,
          "'A' and 'B' must be matrices, not ", node.input(0).shape(), " and ",
          node.input(1).shape());
  const auto transposedIf = [](bool condition, Value x) {
    return condition ? transpose(x, {1, 0}) : x;
  };
  const Value a = transposedIf(node.flag("transA"), node.input(0));
  const Value b = node.input(1);
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  const Value c = node.optionalInput(2) && beta != 0 ? withRank(node.input(2) * beta, 2) : Value();
  require(!c || c.rank() == 2, "'C' has a rank above 2");

  Value product;
  if (b.isWeight() && b.element() == ElementType::f32 && b.size() != 0) {
    const Value weights = transposedIf(!node.flag("transB"), b) * alpha;
    const Dims outputs{weights.dim(0)};
    if (c && c.isWeight() && c.dim(0) == 1) {
      return {emit(ops::Linear{}, {a, weights, broadcast(squeeze(c, {0}), outputs)})};
    }
    product = emit(ops::Linear{}, {a, weights, filled(a, 0, outputs)});
  } else {
    product = matmul(a, transposedIf(node.flag("transB"), b)) * alpha;
  }
  return {c ? product + c : product};
}

}  // namespace

Operators productOperators() {
  return {
      {"Gemm", importGemm},
      {"MatMul", importMatMul},
  };
}

}  // namespace quench::frontend
