// Comparisons, and logic on booleans and bits.
#include <cmath>

#include "frontend/operators/arithmetic.h"
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

using ops::BinaryKind;

Value negation(Value x) { return binary(BinaryKind::bit_xor, x, filled(x, 1)); }
Value comparable(Value x) {
  return x.element() == ElementType::boolean ? cast(x, ElementType::u8) : x;
}

template <Value (*Compare)(Value, Value)>
Values importComparison(const Node& node) {
  return {Compare(comparable(node.input(0)), comparable(rightOperand(node)))};
}

template <Value (*Compare)(Value, Value)>
Values importMirrored(const Node& node) {
  return {Compare(rightOperand(node), node.input(0))};
}

template <BinaryKind Kind>
Values importLogic(const Node& node) {
  return {binary(Kind, node.input(0), rightOperand(node))};
}

Values importNot(const Node& node) { return {negation(node.input(0))}; }
Values importBitwiseNot(const Node& node) { return {-node.input(0) - 1}; }

Values importBitShift(const Node& node) {
  const bool left = node.oneOf("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return {binary(left ? BinaryKind::shift_left : BinaryKind::shift_right, node.input(0),
                 node.input(1))};
}

Values importIsNaN(const Node& node) { return {negation(equal(node.input(0), node.input(0)))}; }

Values importIsInf(const Node& node) {
  const Value x = node.input(0);
  // Nothing equals NaN, so that stands for a sign that is not looked for.
  const auto matches = [&](std::string_view flag, double infinity) {
    return equal(x, filled(x, node.flag(flag) ? infinity : NAN));
  };
  return {binary(BinaryKind::bit_or, matches("detect_positive", INFINITY),
                 matches("detect_negative", -INFINITY))};
}

Values importWhere(const Node& node) {
  return {select(node.input(0), node.input(1), node.input(2))};
}

}  // namespace

Operators logicOperators() {
  return {
      {"And", importLogic<BinaryKind::bit_and>},
      {"BitShift", importBitShift},
      {"BitwiseAnd", importLogic<BinaryKind::bit_and>},
      {"BitwiseNot", importBitwiseNot},
      {"BitwiseOr", importLogic<BinaryKind::bit_or>},
      {"BitwiseXor", importLogic<BinaryKind::bit_xor>},
      {"Equal", importComparison<equal>},
      {"Greater", importMirrored<less>},
      {"GreaterOrEqual", importMirrored<lessOrEqual>},
      {"IsInf", importIsInf},
      {"IsNaN", importIsNaN},
      {"Less", importComparison<less>},
      {"LessOrEqual", importComparison<lessOrEqual>},
      {"Not", importNot},
      {"Or", importLogic<BinaryKind::bit_or>},
      {"Where", importWhere},
      {"Xor", importLogic<BinaryKind::bit_xor>},
  };
}

}  // namespace quench::frontend
