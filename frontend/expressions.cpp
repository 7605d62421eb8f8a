#include "frontend/expressions.h"

#include <numeric>

#include "frontend/builder.h"

namespace quench::frontend {
namespace {

/// Counts each axis from the start, and sorts them.
Integers sortedAxes(Integers axes, int64_t rank) {
  for (int64_t& axis : axes) {
    axis = normalizeAxis(axis, rank);
  }
  std::ranges::sort(axes);
  require(std::ranges::adjacent_find(axes) == axes.end(), "the axes ", axes, " repeat");
  return axes;
}

}  // namespace

Values emitAll(const ops::Op& op, const Values& operands) {
  require(!operands.empty() && operands[0], "an operand is missing");
  return operands[0].builder().emit(op, operands);
}

Value constant(Builder& builder, ops::Tensor tensor) { return builder.constant(std::move(tensor)); }

Value integers(Builder& builder, const Dims& elements) {
  if (!llvm::all_of(elements, [](const Dim& element) { return element.isConstant(); })) {
    Values parts;
    for (const Dim& element : elements) {
      parts.push_back(builder.emit(ops::Iota{{element, element + 1}}, {})[0]);
    }
    return concat(parts, 0);
  }
  ops::Tensor numbers(ElementType::i64, {std::ssize(elements)});
  std::ranges::transform(elements, numbers.as<int64_t>().begin(), &Dim::value);
  return builder.constant(std::move(numbers));
}

Value sizeLike(Value like, const Dim& size) {
  return cast(reshape(integers(like.builder(), {size}), {}), like.element());
}

Value iota(Builder& builder, const Dim& count) {
  return builder.emit(ops::Iota{{0, count}}, {})[0];
}

Value positionsAlong(Value x, int64_t axis) {
  return alongAxis(iota(x.builder(), x.dim(axis)), axis, x.rank());
}

Value filled(Value like, double number, const Dims& shape) {
  const Value exact = like.builder().constant(ops::Tensor::of<double>({}, {number}));
  return broadcast(cast(exact, like.element()), shape);
}

Value cast(Value x, ElementType to) { return x.element() == to ? x : emit(ops::Cast{to}, {x}); }

Value unary(ops::UnaryKind kind, Value x, float alpha, float beta) {
  return emit(ops::Unary{kind, alpha, beta}, {x});
}

Value binary(ops::BinaryKind kind, Value left, Value right) {
  return broadcasting(ops::Binary{kind}, {left, right});
}

Value power(Value base, double exponent) {
  // Products and roots are the same everywhere, which the platform's `pow` is not.
  if (exponent == 1 || exponent == 0.5) {
    return exponent == 1 ? base : sqrt(base);
  }
  if (exponent == 2 || exponent == 3) {
    return power(base, exponent - 1) * base;
  }
  return binary(ops::BinaryKind::pow, base, filled(base, exponent));
}

Value broadcasting(const ops::Op& op, Values operands) {
  const int64_t rank = std::ranges::max(operands, {}, &Value::rank).rank();
  for (Value& operand : operands) {
    operand = withRank(operand, rank);
  }
  return emit(op, operands);
}

Value matmul(Value left, Value right) {
  require(left.rank() > 0 && right.rank() > 0, "cannot multiply ", left.shape(), " by ",
          right.shape());
  if (right.rank() == 1) {
    return squeeze(matmul(left, unsqueeze(right, {1})), {-1});
  }
  // Canonicalization would come to the same op, but by way of two more copies of the weights.
  if (right.rank() == 2 && right.isWeight() && right.element() == ElementType::f32 &&
      right.size() != 0) {
    return emit(ops::Linear{}, {left, transpose(right, {1, 0}), filled(right, 0, {right.dim(1)})});
  }
  const Value product = broadcasting(ops::MatMul{}, {left, right});
  return left.rank() == 1 ? squeeze(product, {-2}) : product;
}

Value reduce(ops::ReduceKind kind, Value x, const Integers& axes) {
  return axes.empty()
             ? x
             : emit(ops::Reduce{kind, perAxis<ops::Ints>(sortedAxes(axes, x.rank()))}, {x});
}

Value argBest(Value x, int64_t axis, bool largest) {
  const Value lines = moveAxis(x, axis, -1);
  ops::TopK op{lines.type().shape, largest};
  op.shape.back() = 1;
  return moveAxis(emitAll(op, {lines})[1], -1, axis);
}

Integers axesBetween(int64_t first, int64_t end) {
  Integers axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value reshape(Value x, const Dims& shape) {
  return x.shape() == shape ? x : emit(ops::Reshape{perAxis<ops::Shape>(shape)}, {x});
}

Value withRank(Value x, int64_t rank) { return unsqueeze(x, axesBetween(0, rank - x.rank())); }

Value alongAxis(Value vector, int64_t axis, int64_t rank) {
  Dims shape(rank, 1);
  shape[normalizeAxis(axis, rank)] = vector.size();
  return reshape(vector, shape);
}

Value unsqueeze(Value x, const Integers& axes) {
  Dims shape = x.shape();
  for (const int64_t axis : sortedAxes(axes, x.rank() + std::ssize(axes))) {
    shape.insert(shape.begin() + axis, 1);
  }
  return reshape(x, shape);
}

Value squeeze(Value x, const Integers& axes) {
  Dims shape = x.shape();
  const Integers sorted = sortedAxes(axes, x.rank());
  for (const int64_t axis : llvm::reverse(sorted)) {
    require(mayEqual(shape[axis], 1), "axis ", axis, " of ", x.shape(), " does not have size one");
    shape.erase(shape.begin() + axis);
  }
  return reshape(x, shape);
}

Value toMatrix(Value x, int64_t axis) {
  const std::span shape(x.shape());
  const int64_t split = axis == x.rank() ? axis : x.axis(axis);
  return reshape(x,
                 {ops::elementCount(shape.first(split)), ops::elementCount(shape.subspan(split))});
}

Value transpose(Value x, const Integers& permutation) {
  return permutation == axesBetween(0, x.rank())
             ? x
             : emit(ops::Transpose{perAxis<ops::Ints>(permutation)}, {x});
}

Value moveAxis(Value x, int64_t from, int64_t to) {
  Integers permutation = axesBetween(0, x.rank());
  permutation.erase(permutation.begin() + x.axis(from));
  permutation.insert(permutation.begin() + x.axis(to), x.axis(from));
  return transpose(x, permutation);
}

Value broadcast(Value x, const Dims& shape) {
  x = withRank(x, std::ssize(shape));
  return x.shape() == shape ? x : emit(ops::Broadcast{perAxis<ops::Shape>(shape)}, {x});
}

Value slice(Value x, int64_t axis, const Dim& start, const Dim& count, int64_t step) {
  axis = x.axis(axis);
  if (start == 0 && count == x.dim(axis) && step == 1) {
    return x;
  }
  ops::Slice op{ops::Shape(x.rank(), 0), ops::Ints(x.rank(), 1), x.type().shape};
  op.starts[axis] = start;
  op.steps[axis] = count.bounds().high > 1 ? step : 1;
  op.shape[axis] = count;
  return emit(op, {x});
}

Value concat(const Values& parts, int64_t axis) {
  require(!parts.empty() && parts[0], "there is nothing to join");
  axis = parts[0].axis(axis);
  return parts.size() == 1 ? parts[0] : emit(ops::Concat{axis}, parts);
}

Value reverse(Value x, int64_t axis) { return slice(x, axis, x.dim(axis) - 1, x.dim(axis), -1); }

Value pad(Value x, int64_t axis, const Dim& before, const Dim& after, double fill) {
  if (before == 0 && after == 0) {
    return x;
  }
  ops::Pad op{ops::Shape(x.rank(), 0), ops::Shape(x.rank(), 0)};
  op.before[x.axis(axis)] = before;
  op.after[x.axis(axis)] = after;
  return emit(op, {x, filled(x, fill)});
}

Value entry(Value x, int64_t axis, const Dim& index) {
  return squeeze(slice(x, axis, index, 1), {axis});
}

Value stack(Values parts, int64_t axis) {
  for (Value& part : parts) {
    part = unsqueeze(part, {axis});
  }
  return concat(parts, axis);
}

Value gather(Value x, Value indices, int64_t axis) {
  return emit(ops::Gather{x.axis(axis)}, {x, indices});
}

}  // namespace quench::frontend
