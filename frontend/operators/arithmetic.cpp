// Elementwise arithmetic and casts.
#include "frontend/builder.h"
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

using ops::BinaryKind;
using ops::UnaryKind;

/// Before opset 7, `axis` may line the right operand up with axes other than the last ones.
Value rightOperand(const Node& node) {
  const Value left = node.input(0);
  const Value right = node.input(1);
  if (!node.flag("broadcast") || !node.has("axis")) {
    return right;
  }
  const int64_t missing = left.rank() - left.axis(node.integer("axis")) - right.rank();
  return unsqueeze(right, axesBetween(right.rank(), right.rank() + missing));
}

template <UnaryKind Kind>
Values importUnary(const Node& node) {
  return {unary(Kind, node.input(0))};
}

template <BinaryKind Kind>
Values importBinary(const Node& node) {
  return {binary(Kind, node.input(0), rightOperand(node))};
}

template <BinaryKind Kind>
Values importVariadic(const Node& node) {
  Value result = node.input(0);
  for (size_t index = 1; index < node.inputs().size(); ++index) {
    result = binary(Kind, result, node.input(index));
  }
  return {result};
}

Values importMean(const Node& node) {
  return {importVariadic<BinaryKind::add>(node)[0] / static_cast<double>(node.inputs().size())};
}

Values importPow(const Node& node) {
  const Value base = node.input(0);
  const Value exponent = rightOperand(node);
  // Products and roots are exact everywhere, which the platform's `pow` is not.
  if (ops::isFloat(base.element()) && exponent.rank() <= base.rank()) {
    const std::optional<double> power = exponent.scalar();
    if (power == 1 || power == 2 || power == 3) {
      return {power == 1 ? base : power == 2 ? base * base : base * base * base};
    }
    if (power == 0.5) {
      return {sqrt(base)};
    }
  }
  const bool mixed = ops::isInteger(base.element()) && ops::isFloat(exponent.element());
  const ElementType common = mixed ? ElementType::f64 : base.element();
  return {
      cast(binary(BinaryKind::pow, cast(base, common), cast(exponent, common)), base.element())};
}

Value convert(Value x, ElementType to) {
  return x.element() == to ? x : cast(x.builder().widen(x), to);
}

Values importCast(const Node& node) { return {convert(node.input(0), node.elementType("to"))}; }
Values importCastLike(const Node& node) {
  return {convert(node.input(0), node.input(1).element())};
}

}  // namespace

Operators arithmeticOperators() {
  return {
      {"Abs", importUnary<UnaryKind::abs>},
      {"Add", importBinary<BinaryKind::add>},
      {"Cast", importCast, "", Halves::kept},
      {"CastLike", importCastLike, "", Halves::kept},
      {"Ceil", importUnary<UnaryKind::ceil>},
      {"Div", importBinary<BinaryKind::div>},
      {"Erf", importUnary<UnaryKind::erf>},
      {"Exp", importUnary<UnaryKind::exp>},
      {"Floor", importUnary<UnaryKind::floor>},
      {"Log", importUnary<UnaryKind::log>},
      {"Max", importVariadic<BinaryKind::max>},
      {"Mean", importMean},
      {"Min", importVariadic<BinaryKind::min>},
      {"Mul", importBinary<BinaryKind::mul>},
      {"Neg", importUnary<UnaryKind::neg>},
      {"Pow", importPow},
      {"Reciprocal", importUnary<UnaryKind::reciprocal>},
      {"Round", importUnary<UnaryKind::round>},
      {"Sigmoid", importUnary<UnaryKind::sigmoid>},
      {"Sign", importUnary<UnaryKind::sign>},
      {"Softplus", importUnary<UnaryKind::softplus>},
      {"Sqrt", importUnary<UnaryKind::sqrt>},
      {"Sub", importBinary<BinaryKind::sub>},
      {"Sum", importVariadic<BinaryKind::add>},
      {"Tanh", importUnary<UnaryKind::tanh>},
      {"HardSwish", importUnary<UnaryKind::hard_swish>},
  };
}

}  // namespace quench::frontend
