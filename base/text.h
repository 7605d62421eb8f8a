// Builds messages from strings, numbers and any type that has a `toString`.
#pragma once

#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

namespace quench {

/// The shortest decimal text that reads back as `value`, in any locale.
std::string toString(float value);
std::string toString(double value);

namespace detail {

template <class T>
void append(std::string& out, const T& piece) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    out += std::string_view(piece);
  } else if constexpr (std::is_same_v<T, char>) {
    out += piece;
  } else if constexpr (std::is_integral_v<T>) {
    out += std::to_string(piece);
  } else if constexpr (std::ranges::range<T>) {
    const char* separator = "";
    out += '[';
    for (const auto& element : piece) {
      out += separator;
      append(out, element);
      separator = ", ";
    }
    out += ']';
  } else {
    out += toString(piece);
  }
}

}  // namespace detail

/// Joins the pieces with nothing between them. A list is written as `[a, b]`.
template <class... Pieces>
std::string text(const Pieces&... pieces) {
  std::string out;
  (detail::append(out, pieces), ...);
  return out;
}

/// Writes the elements of `list` with `separator` between them.
template <class List>
std::string join(const List& list, std::string_view separator) {
  std::string out;
  std::string_view before;
  for (const auto& element : list) {
    out += before;
    detail::append(out, element);
    before = separator;
  }
  return out;
}

}  // namespace quench
