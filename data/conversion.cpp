#include "data/conversion.h"

#include <cmath>
#include <limits>

namespace quench::data {
namespace {

using ops::Boolean;
using ops::Half;

/// Holds every value of every element type, 64-bit integers included.
using Wide = long double;

template <class T>
Wide load(const std::byte* data, int64_t index) {
  const T value = reinterpret_cast<const T*>(data)[index];
  if constexpr (std::is_same_v<T, Half>) {
    return static_cast<float>(value);
  } else if constexpr (std::is_same_v<T, Boolean>) {
    return value ? 1 : 0;
  } else {
    return value;
  }
}

/// Stores a value near `value`, and returns it.
template <class T>
Wide store(std::byte* data, int64_t index, Wide value) {
  T& element = reinterpret_cast<T*>(data)[index];
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    element = value >= Limits::min() && value <= Limits::max() ? static_cast<T>(value) : 0;
  } else if constexpr (std::is_same_v<T, Boolean>) {
    element = Boolean(value != 0);
  } else {
    element = static_cast<T>(static_cast<double>(value));
  }
  return load<T>(data, index);
}

}  // namespace

Result<ops::Tensor> convertElements(ops::Tensor tensor, ops::ElementType element) {
  if (tensor.element() == element) {
    return tensor;
  }
  const auto loadSource = ops::withType(tensor.element(), []<class T> { return &load<T>; });
  const auto storeResult = ops::withType(element, []<class T> { return &store<T>; });
  const bool mayRound = ops::isFloat(tensor.element()) && ops::isFloat(element);
  ops::Tensor result(element, tensor.shape());
  const std::byte* source = tensor.view().data;
  std::byte* destination = result.mutableView().data;
  for (int64_t index = 0, count = tensor.size(); index < count; ++index) {
    const Wide value = loadSource(source, index);
    const Wide stored = storeResult(destination, index, value);
    QUENCH_REQUIRE(mayRound ? std::isinf(stored) == std::isinf(value) : stored == value, "the ",
                   tensor.element(), " value ", static_cast<double>(value), " does not fit in ",
                   element);
  }
  return result;
}

}  // namespace quench::data
