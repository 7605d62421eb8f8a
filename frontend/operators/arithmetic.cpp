// Elementwise arithmetic and casts.
#include "frontend/operators/arithmetic.h"

#include "frontend/builder.h"
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

using ops::BinaryKind;
using ops::UnaryKind;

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
  if (ops::isFloat(base.element()) && exponent.scalar() && exponent.rank() <= base.rank()) {
    return {power(base, *exponent.scalar())};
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

Values importBitCast(const Node& node) {
  return {emit(ops::Bitcast{node.elementType("to")}, {node.input(0)})};
}

Values importMod(const Node& node) {
  return {binary(node.flag("fmod") ? BinaryKind::remainder : BinaryKind::mod, node.input(0),
                 node.input(1))};
}

}  // namespace

Value rightOperand(const Node& node) {
  const Value left = node.input(0);
  const Value right = node.input(1);
  if (!node.flag("broadcast") || !node.has("axis")) {
    return right;
  }
  const int64_t missing = left.rank() - left.axis(node.integer("axis")) - right.rank();
  return unsqueeze(right, axesBetween(right.rank(), right.rank() + missing));
}

Operators arithmeticOperators() {
  return {
      {"Abs", importUnary<UnaryKind::abs>},
      {"Acos", importUnary<UnaryKind::acos>},
      {"Acosh", importUnary<UnaryKind::acosh>},
      {"Add", importBinary<BinaryKind::add>},
      {"Asin", importUnary<UnaryKind::asin>},
      {"Asinh", importUnary<UnaryKind::asinh>},
      {"Atan", importUnary<UnaryKind::atan>},
      {"Atanh", importUnary<UnaryKind::atanh>},
      {"BitCast", importBitCast, "", Halves::kept},
      {"Cast", importCast, "", Halves::kept},
      {"CastLike", importCastLike, "", Halves::kept},
      {"Ceil", importUnary<UnaryKind::ceil>},
      {"Cos", importUnary<UnaryKind::cos>},
      {"Cosh", importUnary<UnaryKind::cosh>},
      {"Div", importBinary<BinaryKind::div>},
      {"Erf", importUnary<UnaryKind::erf>},
      {"Exp", importUnary<UnaryKind::exp>},
      {"Floor", importUnary<UnaryKind::floor>},
      {"HardSwish", importUnary<UnaryKind::hard_swish>},
      {"Log", importUnary<UnaryKind::log>},
      {"Max", importVariadic<BinaryKind::max>},
      {"Mean", importMean},
      {"Min", importVariadic<BinaryKind::min>},
      {"Mod", importMod},
      {"Mul", importBinary<BinaryKind::mul>},
      {"Neg", importUnary<UnaryKind::neg>},
      {"Pow", importPow},
      {"Reciprocal", importUnary<UnaryKind::reciprocal>},
      {"Round", importUnary<UnaryKind::round>},
      {"Sigmoid", importUnary<UnaryKind::sigmoid>},
      {"Sign", importUnary<UnaryKind::sign>},
      {"Sin", importUnary<UnaryKind::sin>},
      {"Sinh", importUnary<UnaryKind::sinh>},
      {"Softplus", importUnary<UnaryKind::softplus>},
      {"Sqrt", importUnary<UnaryKind::sqrt>},
      {"Sub", importBinary<BinaryKind::sub>},
      {"Sum", importVariadic<BinaryKind::add>},
      {"Tan", importUnary<UnaryKind::tan>},
      {"Tanh", importUnary<UnaryKind::tanh>},
  };
}

}  // namespace quench::frontend
