#include "frontend/contents.h"

#include <numeric>

#include "frontend/model_size.h"
#include "kernels/reference/reference.h"

namespace quench::frontend {
namespace {

using ops::isOneOf;

/// Far more than any computation on shapes needs.
constexpr int64_t kMaxTrackedElements = 256;

/// Each product could square the length of an expression.
bool isShort(const Dim& element) {
  return element.isConstant() || toString(element).size() <= kMaxExpressionLength;
}

bool isSmall(Value value) {
  return ops::isStatic(value.type().shape) && value.size().value() <= kMaxTrackedElements;
}

/// Whether a type holds any size in practice. A cast to another one may change the value.
bool holdsSizes(ElementType element) { return ops::byteWidth(element) >= 4; }

/// For an op that only moves the elements of the operands in `data`: runs its kernel on their
/// serial numbers. The other operands must be constants.
std::optional<Dims> rearrange(const ops::Op& op, const Values& operands, ops::Interval data,
                              const ops::Extents& shape) {
  Dims pool;
  std::vector<ops::Tensor> inputs;
  for (const Value operand : operands) {
    if (data.contains(std::ssize(inputs))) {
      const auto numbers =
          inputs.emplace_back(ElementType::i64, ops::extentsOf(operand.type().shape)).as<int64_t>();
      std::iota(numbers.begin(), numbers.end(), std::ssize(pool));
      std::ranges::copy(*operand.contents(), std::back_inserter(pool));
    } else if (const std::optional<ops::TensorView> view = operand.constant()) {
      inputs.emplace_back(*view);
    } else {
      return std::nullopt;
    }
  }
  ops::Tensor moved(ElementType::i64, shape);
  orRefuse(kernels::reference::run(op, std::vector<ops::TensorView>(inputs.begin(), inputs.end()),
                                   std::array{moved.mutableView()}));
  Dims contents;
  for (const int64_t number : moved.as<int64_t>()) {
    contents.push_back(pool[number]);
  }
  return contents;
}

/// Integer division truncates, which is the floor as long as nothing is negative.
std::optional<Dim> quotient(const Dim& a, const Dim& b, bool truncates) {
  if (truncates && b.isConstant() && b.value() > 0 && a.bounds().low >= 0) {
    return floorDiv(a, b.value());
  }
  return mayEqual(b, 0) ? std::nullopt : divideExactly(a, b);
}

std::optional<Dim> combine(ops::BinaryKind kind, const Dim& a, const Dim& b, bool areIntegers) {
  using ops::BinaryKind;
  switch (kind) {
    case BinaryKind::add:
      return a + b;
    case BinaryKind::sub:
      return a - b;
    case BinaryKind::mul:
      // A product with too many terms saturates, and would pass for a constant.
      return a * b == kSaturated ? std::nullopt : std::optional(a * b);
    case BinaryKind::min:
      return min(a, b);
    case BinaryKind::max:
      return max(a, b);
    case BinaryKind::div:
      return quotient(a, b, areIntegers);
    case BinaryKind::mod:
    case BinaryKind::remainder:
      if (const std::optional<Dim> times = quotient(a, b, true)) {
        return a - *times * b;
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

/// One or zero, if the symbols' ranges settle the comparison.
std::optional<Dim> decide(ops::CompareKind kind, const Dim& a, const Dim& b) {
  if (kind == ops::CompareKind::equal) {
    return a == b || !mayEqual(a, b) ? std::optional<Dim>(a == b ? 1 : 0) : std::nullopt;
  }
  const ops::Interval excess = (a - b + (kind == ops::CompareKind::less ? 1 : 0)).bounds();
  return excess.high <= 0 || excess.low > 0 ? std::optional<Dim>(excess.high <= 0 ? 1 : 0)
                                            : std::nullopt;
}

/// Applies a function of two elements, which may give up, with broadcasting.
template <class Function>
std::optional<Dims> zip(const Values& operands, const ops::Extents& shape, Function function) {
  const ops::Broadcast spread{ops::shapeOf(shape)};
  Dims left = *rearrange(spread, {operands.front()}, {0, 0}, shape);
  const Dims right = *rearrange(spread, {operands.back()}, {0, 0}, shape);
  for (size_t index = 0; index < left.size(); ++index) {
    const std::optional<Dim> element = function(left[index], right[index]);
    if (!element || !isShort(*element)) {
      return std::nullopt;
    }
    left[index] = *element;
  }
  return left;
}

std::optional<Dim> map(const ops::Unary& op, const Dim& x) {
  using ops::UnaryKind;
  switch (op.kind) {
    case UnaryKind::neg:
      return x * -1;
    case UnaryKind::abs:
      return max(x, x * -1);
    case UnaryKind::floor:
    case UnaryKind::ceil:
    case UnaryKind::round:
      return x;
    default:
      return std::nullopt;
  }
}

std::optional<Dims> reduceAll(ops::ReduceKind kind, const Dims& elements) {
  using ops::ReduceKind;
  if (kind == ReduceKind::mean || elements.empty()) {
    return kind == ReduceKind::product ? std::optional(Dims{1}) : std::nullopt;
  }
  auto step = kind == ReduceKind::sum ? ops::BinaryKind::add : ops::BinaryKind::mul;
  if (kind == ReduceKind::min || kind == ReduceKind::max) {
    step = kind == ReduceKind::min ? ops::BinaryKind::min : ops::BinaryKind::max;
  }
  std::optional<Dim> total = elements.front();
  for (const Dim& element : std::span(elements).subspan(1)) {
    total = combine(step, *total, element, /*areIntegers=*/true);
    if (!total || !isShort(*total)) {
      return std::nullopt;
    }
  }
  return Dims{*total};
}

}  // namespace

std::optional<Dims> inferContents(const ops::Op& op, const Values& operands, Value result) {
  if (!isSmall(result) || !std::ranges::all_of(operands, [](Value operand) {
        return isSmall(operand) && operand.contents();
      })) {
    return std::nullopt;
  }
  const ops::Extents shape = ops::extentsOf(result.type().shape);
  if (const auto* iota = std::get_if<ops::Iota>(&op)) {
    Dims contents;
    while (std::ssize(contents) < shape[0]) {
      contents.push_back(iota->range[0] + std::ssize(contents));
    }
    return contents;
  }
  if (const auto* binary = std::get_if<ops::Binary>(&op)) {
    return zip(operands, shape, [&](const Dim& a, const Dim& b) {
      return combine(binary->kind, a, b, ops::isInteger(result.element()));
    });
  }
  if (const auto* compare = std::get_if<ops::Compare>(&op)) {
    return zip(operands, shape,
               [&](const Dim& a, const Dim& b) { return decide(compare->kind, a, b); });
  }
  if (const auto* unary = std::get_if<ops::Unary>(&op)) {
    return zip(operands, shape, [&](const Dim& x, const Dim&) { return map(*unary, x); });
  }
  if (const auto* reduce = std::get_if<ops::Reduce>(&op); reduce && result.size() == 1) {
    return reduceAll(reduce->kind, *operands[0].contents());
  }
  if (isOneOf<ops::Cast>(op) && result.element() == ElementType::boolean) {
    return zip(operands, shape, [](const Dim& x, const Dim&) {
      return decide(ops::CompareKind::less, 0, max(x, x * -1));
    });
  }
  if (isOneOf<ops::Reshape>(op) || (isOneOf<ops::Cast>(op) && holdsSizes(result.element()))) {
    return operands[0].contents();
  }
  const auto* slice = std::get_if<ops::Slice>(&op);
  if ((slice && ops::isStatic(slice->starts)) ||
      isOneOf<ops::Transpose, ops::Broadcast, ops::Gather>(op)) {
    return rearrange(op, operands, {0, 0}, shape);
  }
  if (isOneOf<ops::Concat, ops::Select>(op)) {
    return rearrange(op, operands, {isOneOf<ops::Select>(op) ? 1 : 0, std::ssize(operands)}, shape);
  }
  return std::nullopt;
}

}  // namespace quench::frontend
