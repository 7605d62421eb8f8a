// The types of tensor elements, and their C++ counterparts.
#pragma once

#include <cstdint>
#include <type_traits>

#include "base/named_enum.h"

namespace quench::ops {

QUENCH_NAMED_ENUM(ElementType, f32, f16, f64, i8, u8, i16, u16, i32, u32, i64, u64, boolean);

/// IEEE binary16. It is a storage type: it converts and moves, but has no arithmetic.
struct Half {
  uint16_t bits = 0;

  Half() = default;
  /// Rounds to nearest, ties to even.
  explicit Half(double value);
  explicit operator float() const;
};

/// One byte, where any non-zero value is true. C++'s bool would make such bytes undefined.
struct Boolean {
  uint8_t byte = 0;

  Boolean() = default;
  explicit Boolean(bool value) : byte(value ? 1 : 0) {}
  explicit operator bool() const { return byte != 0; }
};

/// Calls `visitor.template operator()<T>()` with the C++ type of `type`.
template <class Visitor>
constexpr decltype(auto) withType(ElementType type, Visitor&& visitor) {
  switch (type) {
    case ElementType::f32:
      return visitor.template operator()<float>();
    case ElementType::f16:
      return visitor.template operator()<Half>();
    case ElementType::f64:
      return visitor.template operator()<double>();
    case ElementType::i8:
      return visitor.template operator()<int8_t>();
    case ElementType::u8:
      return visitor.template operator()<uint8_t>();
    case ElementType::i16:
      return visitor.template operator()<int16_t>();
    case ElementType::u16:
      return visitor.template operator()<uint16_t>();
    case ElementType::i32:
      return visitor.template operator()<int32_t>();
    case ElementType::u32:
      return visitor.template operator()<uint32_t>();
    case ElementType::i64:
      return visitor.template operator()<int64_t>();
    case ElementType::u64:
      return visitor.template operator()<uint64_t>();
    case ElementType::boolean:
      break;
  }
  return visitor.template operator()<Boolean>();
}

template <class T>
constexpr ElementType elementTypeOf() {
  auto type = ElementType::f32;
  while (!withType(type, []<class Candidate> { return std::is_same_v<T, Candidate>; })) {
    type = static_cast<ElementType>(static_cast<int>(type) + 1);
  }
  return type;
}

constexpr int64_t byteWidth(ElementType type) {
  return withType(type, []<class T> { return static_cast<int64_t>(sizeof(T)); });
}

constexpr bool isInteger(ElementType type) {
  return withType(type, []<class T> { return std::is_integral_v<T>; });
}

constexpr bool isFloat(ElementType type) {
  return !isInteger(type) && type != ElementType::boolean;
}

}  // namespace quench::ops
