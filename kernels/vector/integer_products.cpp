#include "kernels/vector/products.h"
#include "kernels/vector/staging.h"
#include "kernels/vector/target.h"

namespace quench::kernels {
namespace {

template <class V>
void install(ProductKernels& table) {
  using enum Arithmetic;
  const auto entry = [&](Arithmetic arithmetic) -> auto& {
    return table.multiply[static_cast<int>(arithmetic)];
  };
  describeTiles<V>(table);
  // AVX-VNNI's take the place of those of AVX2.
  entry(bounded_2) = entry(bounded_4) = entry(bounded_8) = entry(widened) = entry(paired) = nullptr;
  installUnsignedStaging<V>(table);
  if constexpr (V::kDotsBytes) {
    entry(bytes) = multiply<ByteProducts<V>>;
    entry(words) = multiply<WordProducts<V>>;
  } else {
    entry(widened) = multiply<WidenedProducts<V>>;
  }
}

}  // namespace

template <>
void installIntegerProducts<kTarget>(ProductKernels& table) {
  install<Target>(table);
}

}  // namespace quench::kernels
