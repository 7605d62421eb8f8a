#include "kernels/reference/reference.h"

#include "kernels/reference/ops.h"

namespace quench::kernels::reference {

Status run(const ops::Op& op, Inputs inputs, Outputs outputs) {
  if (std::ranges::all_of(outputs, [](Output output) { return output.size() == 0; })) {
    return {};
  }
  return std::visit(
      [&](const auto& kind) -> Status {
        if constexpr (std::is_void_v<decltype(compute(kind, inputs, outputs[0]))>) {
          compute(kind, inputs, outputs[0]);
          return {};
        } else {
          return compute(kind, inputs, outputs[0]);
        }
      },
      op);
}

bool isReproducible(const ops::Op& op, ops::ElementType input) {
  if (std::holds_alternative<ops::Unary>(op)) {
    return input != ops::ElementType::f64;
  }
  const auto* binary = std::get_if<ops::Binary>(&op);
  return !binary || binary->kind != ops::BinaryKind::pow || ops::isInteger(input);
}

}  // namespace quench::kernels::reference
