#include "ops/op.h"

namespace quench::ops {
namespace {

template <size_t Index = 0>
Result<Op> findOp(std::string_view name) {
  if constexpr (Index == std::variant_size_v<Op>) {
    return fail("unknown op '", name, "'");
  } else if (std::variant_alternative_t<Index, Op>::kName == name) {
    return Op(std::in_place_index<Index>);
  } else {
    return findOp<Index + 1>(name);
  }
}

}  // namespace

std::string_view nameOf(const Op& op) {
  return std::visit([]<class Kind>(const Kind&) { return Kind::kName; }, op);
}

std::string kindOf(const Op& op) {
  if (const auto* unary = std::get_if<Unary>(&op)) {
    return text(unary->kind);
  }
  if (const auto* binary = std::get_if<Binary>(&op)) {
    return text(binary->kind);
  }
  if (const auto* compare = std::get_if<Compare>(&op)) {
    return text(compare->kind);
  }
  if (const auto* norm = std::get_if<Norm>(&op)) {
    return text(norm->kind, "_norm");
  }
  if (const auto* recurrent = std::get_if<Recurrent>(&op)) {
    return text(recurrent->kind);
  }
  if (const auto* pool = std::get_if<Pool>(&op)) {
    return text(pool->kind, "_pool");
  }
  if (const auto* reduce = std::get_if<Reduce>(&op)) {
    return text("reduce_", reduce->kind);
  }
  return text(nameOf(op));
}

Result<Op> opNamed(std::string_view name) { return findOp(name); }

std::optional<Rescale>* rescaleSlot(Op& op) {
  return std::visit(
      [](auto& specific) -> std::optional<Rescale>* {
        if constexpr (requires { specific.rescale; }) {
          return &specific.rescale;
        }
        return nullptr;
      },
      op);
}

const Rescale* rescaleOf(const Op& op) {
  const std::optional<Rescale>* slot = rescaleSlot(const_cast<Op&>(op));
  return slot && *slot ? &**slot : nullptr;
}

bool hasWeights(const Op& op) { return isOneOf<Conv, ConvTranspose, Linear>(op); }

bool isElementwise(const Op& op) {
  return isOneOf<Unary, Binary, Compare, Select, Cast, Lookup, Quantize, Dequantize>(op);
}

}  // namespace quench::ops
