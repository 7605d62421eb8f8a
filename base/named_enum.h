// Enums that know their enumerators' names, so that the IR, the artifact, the command line and
// messages all spell a value the way the source does.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/result.h"

namespace quench {
namespace detail {

constexpr size_t countNames(std::string_view list) { return std::ranges::count(list, ',') + 1; }

template <size_t Count>
constexpr std::array<std::string_view, Count> splitNames(std::string_view list) {
  std::array<std::string_view, Count> names;
  for (std::string_view& name : names) {
    list.remove_prefix(list.find_first_not_of(", "));
    name = list.substr(0, list.find(','));
    list.remove_prefix(name.size());
  }
  return names;
}

}  // namespace detail

template <class T>
concept NamedEnum = requires(T value) { enumNames(value); };

template <NamedEnum Enum>
Result<Enum> parseEnum(std::string_view name) {
  const std::span<const std::string_view> names = enumNames(Enum{});
  const auto found = std::ranges::find(names, name);
  QUENCH_REQUIRE(found != names.end(), "'", name, "' is not one of ", join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace quench

/// Defines `enum class Name`, with `enumNames(Name)` and `toString(Name)` beside it.
#define QUENCH_NAMED_ENUM(Name, ...)                                                            \
  enum class Name : uint8_t { __VA_ARGS__ };                                                    \
  inline std::span<const std::string_view> enumNames(Name) {                                    \
    static constexpr auto kNames =                                                              \
        ::quench::detail::splitNames<::quench::detail::countNames(#__VA_ARGS__)>(#__VA_ARGS__); \
    return kNames;                                                                              \
  }                                                                                             \
  inline std::string_view toString(Name value) {                                                \
    return enumNames(value)[static_cast<size_t>(value)];                                        \
  }                                                                                             \
  static_assert(true)
