// Errors as values, for all code that does not report through MLIR's diagnostics.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/text.h"

namespace quench {

/// A failure, described for the user: what went wrong, where, and what to do about it.
class Error {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const std::string& message() const { return message_; }

 private:
  std::string message_;
};

template <class... Pieces>
[[gnu::cold, gnu::noinline]] Error fail(const Pieces&... pieces) {
  return Error(text(pieces...));
}

/// Success (the default) or an Error. Success allocates nothing.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_; }
  const Error& error() const { return *error_; }

 private:
  std::optional<Error> error_;
};

/// A value or an Error. Ask `ok()` before touching either.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class From = T>
    requires std::is_convertible_v<From&&, T>
  Result(From&& value) : state_(std::in_place_index<0>, std::forward<From>(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  const Error& error() const { return *std::get_if<1>(&state_); }

  T* operator->() { return std::get_if<0>(&state_); }
  const T* operator->() const { return std::get_if<0>(&state_); }
  T& operator*() & { return *operator->(); }
  const T& operator*() const& { return *operator->(); }
  T&& operator*() && { return std::move(*operator->()); }

 private:
  std::variant<T, Error> state_;
};

/// Passes a Status or Result on, with `context: ` before the message if it is an error.
template <class Outcome, class... Pieces>
Outcome within(Outcome outcome, const Pieces&... context) {
  if (outcome.ok()) {
    return outcome;
  }
  return fail(context..., ": ", outcome.error().message());
}

}  // namespace quench

/// Returns the error of a Status or Result from the enclosing function.
#define QUENCH_TRY(...)                                                   \
  do {                                                                    \
    if (const auto& quenchOutcome = (__VA_ARGS__); !quenchOutcome.ok()) { \
      return quenchOutcome.error();                                       \
    }                                                                     \
  } while (false)

/// Returns an error made of the pieces unless `condition` holds.
#define QUENCH_REQUIRE(condition, ...)    \
  do {                                    \
    if (!(condition)) {                   \
      return ::quench::fail(__VA_ARGS__); \
    }                                     \
  } while (false)

#define QUENCH_PASTE_TOKENS(a, b) a##b
#define QUENCH_PASTE(a, b) QUENCH_PASTE_TOKENS(a, b)

/// `QUENCH_ASSIGN(auto value, compute())` unwraps a Result or returns its error.
// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define QUENCH_ASSIGN(target, ...)                           \
  auto QUENCH_PASTE(quenchResult, __LINE__) = (__VA_ARGS__); \
  QUENCH_TRY(QUENCH_PASTE(quenchResult, __LINE__));          \
  target = *std::move(QUENCH_PASTE(quenchResult, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
