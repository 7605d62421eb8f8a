// GELU is `x/2 + x/2 * g`, where `g` is the erf or tanh of a polynomial in `x`. Exporters bracket,
// order and distribute these products in many ways, so the ops are multiplied out and compared by
// their coefficients.
#include <map>
#include <numbers>

#include "llvm/ADT/SetVector.h"

#include "ir/constants.h"
#include "ir/emit.h"
#include "transforms/matching.h"
#include "transforms/passes.h"

namespace quench::transforms {
namespace {

using ops::BinaryKind;
using ops::UnaryKind;

// One more than the longest chain that an exporter writes on either side of the erf or tanh.
constexpr int kMaxDepth = 6;

/// The coefficients that are not zero, by the powers of `x` and `g`.
using Polynomial = std::map<std::pair<int, int>, double>;

Polynomial constantTerm(double value) { return {{{0, 0}, value}}; }

Polynomial operator+(Polynomial left, const Polynomial& right) {
  for (const auto& [powers, coefficient] : right) {
    left[powers] += coefficient;
  }
  return left;
}

Polynomial operator*(const Polynomial& left, const Polynomial& right) {
  Polynomial product;
  for (const auto& [first, a] : left) {
    for (const auto& [second, b] : right) {
      product[{first.first + second.first, first.second + second.second}] += a * b;
    }
  }
  return product;
}

bool matches(const std::optional<Polynomial>& actual, const Polynomial& expected) {
  return actual && std::ranges::equal(*actual, expected, [](const auto& a, const auto& b) {
           return a.first == b.first && isNear(a.second, b.second);
         });
}

/// `value` in terms of `x` and `g`, if nothing else but scalar constants goes into it.
std::optional<Polynomial> multiplyOut(mlir::Value value, mlir::Value x, mlir::Value g,
                                      int depth = kMaxDepth) {
  if (value == x || value == g) {
    return Polynomial{{{value == x, value == g}, 1}};
  }
  if (const std::optional<double> scalar = nn::scalarOf(value)) {
    return constantTerm(*scalar);
  }
  const auto operand = [&](unsigned index) {
    return depth > 0 ? multiplyOut(value.getDefiningOp()->getOperand(index), x, g, depth - 1)
                     : std::nullopt;
  };
  if (unaryOf(value, UnaryKind::neg)) {
    const std::optional<Polynomial> inner = operand(0);
    return inner ? std::optional(*inner * constantTerm(-1)) : std::nullopt;
  }
  auto op = value.getDefiningOp<nn::BinaryOp>();
  const std::optional<Polynomial> left = op && !op.getRescale() ? operand(0) : std::nullopt;
  const std::optional<Polynomial> right = left ? operand(1) : std::nullopt;
  if (!right) {
    return std::nullopt;
  }
  switch (op.spec().kind) {
    case BinaryKind::add:
      return *left + *right;
    case BinaryKind::sub:
      return *left + *right * constantTerm(-1);
    case BinaryKind::mul:
      return *left * *right;
    case BinaryKind::div: {
      const std::optional<double> divisor = nn::scalarOf(op.getRight());
      return divisor ? std::optional(*left * constantTerm(1 / *divisor)) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

/// `result` and the values that arithmetic computes it from, the nearest first.
llvm::SmallVector<mlir::Value> termsOf(mlir::Value result) {
  llvm::SmallSetVector<mlir::Value, 16> terms;
  terms.insert(result);
  size_t next = 0;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    for (const size_t end = terms.size(); next < end; ++next) {
      const mlir::Value term = terms[next];
      if (term.getDefiningOp<nn::BinaryOp>() || unaryOf(term, UnaryKind::neg)) {
        terms.insert_range(term.getDefiningOp()->getOperands());
      }
    }
  }
  return {terms.begin(), terms.end()};
}

/// Both erf and tanh are odd, so `sign` may stand inside and outside them, as it does in an erfc.
bool isGelu(mlir::Value result, mlir::Value x, nn::UnaryOp gate, double sign) {
  const double slope = sign * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Polynomial argument = gate.spec().kind == UnaryKind::erf
                                  ? Polynomial{{{1, 0}, sign / std::numbers::sqrt2}}
                                  : Polynomial{{{1, 0}, slope}, {{3, 0}, 0.044715 * slope}};
  return matches(multiplyOut(gate.getInput(), x, gate), argument) &&
         matches(multiplyOut(result, x, gate), {{{1, 0}, 0.5}, {{1, 1}, 0.5 * sign}});
}

mlir::LogicalResult recognizeGelu(nn::BinaryOp op, mlir::PatternRewriter& rewriter) {
  for (const mlir::Value term : termsOf(op)) {
    const nn::UnaryOp erf = unaryOf(term, UnaryKind::erf);
    nn::UnaryOp gate = erf ? erf : unaryOf(term, UnaryKind::tanh);
    if (!gate) {
      continue;
    }
    for (const mlir::Value x : termsOf(gate.getInput())) {
      if (isGelu(op, x, gate, 1) || isGelu(op, x, gate, -1)) {
        const ops::Unary gelu{erf ? UnaryKind::gelu : UnaryKind::gelu_tanh};
        rewriter.replaceOp(op, nn::emit(rewriter, locationBetween(x, op), gelu, x));
        return mlir::success();
      }
    }
  }
  return mlir::failure();
}

}  // namespace

void addGeluPatterns(mlir::RewritePatternSet& patterns) { patterns.add(recognizeGelu); }

}  // namespace quench::transforms
