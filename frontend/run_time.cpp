#include "frontend/run_time.h"

#include "frontend/builder.h"
#include "frontend/expressions.h"

namespace quench::frontend {

Dim measure(Value size, const std::string& hint, ops::Interval range) {
  size = reshape(cast(size, ElementType::i64), {});
  if (const std::optional<Dims> known = size.contents()) {
    return known->front();
  }
  // With a single value it would be a constant, which nothing would check.
  range.high = std::max(range.high, range.low + 1);
  Dim symbol = size.builder().newSymbol(hint, range);
  emit(ops::Measure{{symbol}}, {size});
  return symbol;
}

Value firstEntries(Value x, Value count, const std::string& hint) {
  const int64_t most = x.dim(0).bounds().high;
  return most == 0 ? x : slice(x, 0, 0, measure(count, hint, {0, most}));
}

Value find(Value mask, const std::string& hint) {
  const Values found = emitAll(ops::Find{}, {mask});
  return firstEntries(found[0], found[1], hint);
}

Value choose(Value condition, Value ifTrue, Value ifFalse) {
  if (const std::optional<double> known = condition.scalar()) {
    return known != 0 ? ifTrue : ifFalse;
  }
  require(ifTrue.element() == ifFalse.element() && ifTrue.rank() == ifFalse.rank(),
          "a result is either ", ifTrue.type(), " or ", ifFalse.type(),
          ", but its type and rank must be known at compile time; fix what the condition depends "
          "on with --const or --shape");
  const bool areEqual = !ops::isFloat(ifTrue.element()) && ifTrue.shape() == ifFalse.shape() &&
                        ifTrue.contents() && ifTrue.contents() == ifFalse.contents();
  if (ifTrue == ifFalse || areEqual) {
    return ifTrue;
  }
  ops::Choose op{ifTrue.type().shape};
  for (int64_t axis = 0; axis < ifTrue.rank(); ++axis) {
    const Dim& a = ifTrue.dim(axis);
    const Dim& b = ifFalse.dim(axis);
    if (a != b) {
      const Value size =
          choose(condition, integers(condition.builder(), {a}), integers(condition.builder(), {b}));
      op.shape[axis] = measure(size, "chosen",
                               {std::max<int64_t>(std::min(a.bounds().low, b.bounds().low), 0),
                                std::max(a.bounds().high, b.bounds().high)});
    }
  }
  return emit(op, {condition, ifTrue, ifFalse});
}

Values expecting(ops::Expectation kind, Value condition, Values values) {
  const Value checked = emit(ops::Expect{kind}, {condition});
  for (Value& value : values) {
    value = emit(ops::Choose{value.type().shape}, {checked, value, value});
  }
  return values;
}

}  // namespace quench::frontend
