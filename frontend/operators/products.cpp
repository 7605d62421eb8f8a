// Matrix products.
#include "frontend/operators/products.h"

#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

Values importMatMul(const Node& node) { return {matmul(node.input(0), node.input(1))}; }

Values importGemm(const Node& node) {
  return {gemm(node, node.input(0), node.input(1), node.optionalInput(2))};
}

/// Gaussian elimination with partial pivoting, unrolled.
Values importDet(const Node& node) {
  constexpr int64_t kMaxOrder = 256;
  Value matrix = node.input(0);
  const int64_t order = matrix.extent(-1);
  require(matrix.dim(-2) == order && order <= kMaxOrder,
          "the matrices must be square, of order at most ", kMaxOrder, ", not ", matrix.shape());
  const Dims batch(matrix.shape().begin(), matrix.shape().end() - 2);
  Value product = unsqueeze(filled(matrix, 1, batch), {-2, -1});
  for (int64_t rest = order - 1; rest >= 0; --rest) {
    const Value best = argBest(abs(slice(matrix, -1, 0, 1)), -2);
    const Value isPivotRow = equal(positionsAlong(matrix, -2), best);
    const Value pivotRow = reduce(ops::ReduceKind::sum, select(isPivotRow, matrix, 0), {-2});
    const Value pivot = slice(pivotRow, -1, 0, 1);
    product = product * select(isZero(best), pivot, -pivot);
    const Value below = slice(select(isPivotRow, slice(matrix, -2, 0, 1), matrix), -2, 1, rest);
    const Value factors = slice(below, -1, 0, 1) / select(isZero(pivot), filled(pivot, 1), pivot);
    matrix = slice(below - factors * pivotRow, -1, 1, rest);
  }
  return {reshape(product, batch)};
}

}  // namespace

Value gemm(const Node& node, Value a, Value b, Value c) {
  require(a.rank() == 2 && b.rank() == 2 && (!c || c.rank() <= 2),
          "'A' and 'B' must be matrices and 'C' at most one, but they have shapes ", a.shape(),
          ", ", b.shape(), " and ", c ? c.shape() : Dims());
  const auto transposedIf = [](bool condition, Value x) {
    return condition ? transpose(x, {1, 0}) : x;
  };
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  a = transposedIf(node.flag("transA"), a);
  c = c && beta != 0 ? c * beta : Value();

  Value product;
  if (b.isWeight() && b.element() == ElementType::f32 && b.size() != 0) {
    const Value weights = transposedIf(!node.flag("transB"), b) * alpha;
    const Dims outputs{weights.dim(0)};
    if (c && c.isWeight() && (c.rank() < 2 || c.dim(0) == 1)) {
      return emit(ops::Linear{}, {a, weights, broadcast(flatten(c), outputs)});
    }
    product = emit(ops::Linear{}, {a, weights, filled(a, 0, outputs)});
  } else {
    product = matmul(a, transposedIf(node.flag("transB"), b)) * alpha;
  }
  return c ? product + c : product;
}

Operators productOperators() {
  return {
      {"Det", importDet, "Order 256 at most"},
      {"Gemm", importGemm},
      {"MatMul", importMatMul},
  };
}

}  // namespace quench::frontend
