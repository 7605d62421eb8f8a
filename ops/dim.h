// A tensor dimension: a constant, or a bounded expression over symbols.
//
// Expressions are polynomials with integer coefficients over atoms. An atom is a symbol, a floor
// division by a constant, a minimum or a maximum. They are kept in one canonical form, so `==`
// proves equality. Arithmetic on constants allocates nothing, and saturates instead of overflowing.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/integers.h"
#include "base/result.h"

namespace quench::ops {

/// The integers from `low` to `high`, both included.
struct Interval {
  int64_t low = 0;
  int64_t high = 0;

  bool contains(int64_t value) const { return low <= value && value <= high; }
  bool operator==(const Interval&) const = default;
};

struct Symbol {
  /// Letters, digits and underscores, not starting with a digit.
  std::string name;
  Interval range;

  bool operator==(const Symbol&) const = default;
};

struct SymbolValue {
  std::string_view name;
  int64_t value = 0;
};

class Dim {
 public:
  Dim() = default;
  Dim(int64_t value) : constant_(value) {}
  explicit Dim(const Symbol& symbol);

  /// Reads what `toString` writes, such as `2*floordiv(width{32..960}+1,2)-1`.
  static Result<Dim> parse(std::string_view source);

  bool isConstant() const { return !terms_; }
  /// The dimension must be constant.
  int64_t value() const { return constant_; }
  /// Holds every value that the expression can take, and perhaps more.
  Interval bounds() const;
  /// Allocates nothing. A symbol that is not in `values` counts as its lower bound.
  int64_t evaluate(std::span<const SymbolValue> values) const;
  /// Appends the symbols that `symbols` does not hold yet.
  void collectSymbols(std::vector<Symbol>& symbols) const;

  friend Dim operator+(const Dim& left, const Dim& right);
  friend Dim operator*(const Dim& left, const Dim& right);
  friend Dim operator-(const Dim& left, const Dim& right) { return left + right * -1; }
  friend bool operator==(const Dim& left, const Dim& right);
  /// The divisor must be positive.
  friend Dim floorDiv(const Dim& value, int64_t divisor);
  friend Dim ceilDiv(const Dim& value, int64_t divisor) {
    return floorDiv(value + (divisor - 1), divisor);
  }
  friend Dim min(const Dim& left, const Dim& right);
  friend Dim max(const Dim& left, const Dim& right);
  /// The quotient, if `divisor` divides `value` as a polynomial.
  friend std::optional<Dim> divideExactly(const Dim& value, const Dim& divisor);
  friend std::string toString(const Dim& dim);

  struct Term;

 private:
  friend struct Polynomial;

  int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

/// Shape rules refuse only what is wrong for every value of the symbols. The rest is checked when
/// the rule runs again on constants.
inline bool mayEqual(const Dim& left, const Dim& right) {
  return (left - right).bounds().contains(0);
}
inline bool mayBeAtMost(const Dim& left, const Dim& right) {
  return (left - right).bounds().low <= 0;
}

}  // namespace quench::ops
