#include "ops/dim.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/dim_steps.h"

namespace quench::ops {
namespace {

struct Atom {
  enum class Kind { symbol, floor_div, min, max };

  Kind kind = Kind::symbol;
  std::string name;
  Dim left;
  Dim right;
  Interval range;
  /// The canonical text, which also identifies and orders atoms.
  std::string key;
};

using Factors = std::vector<std::shared_ptr<const Atom>>;

/// A product with more terms saturates. Eight dimensions of twenty terms each would otherwise
/// have an element count that no memory holds.
constexpr size_t kMaxProductTerms = size_t{1} << 14;

constexpr auto kKeyOf = [](const auto& atom) -> const std::string& { return atom->key; };

/// Higher degrees first, then by name: a monomial order, as long division needs.
bool comesBefore(const Factors& left, const Factors& right) {
  if (left.size() != right.size()) {
    return left.size() > right.size();
  }
  return std::ranges::lexicographical_compare(left, right, {}, kKeyOf, kKeyOf);
}

bool sameFactors(const Factors& left, const Factors& right) {
  return std::ranges::equal(left, right, {}, kKeyOf, kKeyOf);
}

Interval multiply(Interval left, Interval right) {
  const auto [low, high] = std::minmax(
      {saturatingMultiply(left.low, right.low), saturatingMultiply(left.low, right.high),
       saturatingMultiply(left.high, right.low), saturatingMultiply(left.high, right.high)});
  return {low, high};
}

int64_t evaluateAtom(const Atom& atom, std::span<const SymbolValue> values) {
  if (atom.kind == Atom::Kind::symbol) {
    const auto found = std::ranges::find(values, std::string_view(atom.name), &SymbolValue::name);
    return found == values.end() ? atom.range.low : found->value;
  }
  const int64_t left = atom.left.evaluate(values);
  const int64_t right = atom.right.evaluate(values);
  if (atom.kind == Atom::Kind::floor_div) {
    return quench::floorDiv(left, right);
  }
  return atom.kind == Atom::Kind::min ? std::min(left, right) : std::max(left, right);
}

}  // namespace

struct Dim::Term {
  int64_t coefficient = 0;
  Factors factors;
};

/// A Dim taken apart. The constant is the term without factors.
struct Polynomial {
  std::vector<Dim::Term> terms;

  Polynomial() = default;
  explicit Polynomial(const Dim& dim) {
    if (dim.terms_) {
      terms = *dim.terms_;
    }
    if (dim.constant_ != 0) {
      terms.push_back({dim.constant_, {}});
    }
  }

  Dim canonical() && {
    std::ranges::sort(terms, comesBefore, &Dim::Term::factors);
    Dim dim;
    std::vector<Dim::Term> merged;
    for (Dim::Term& term : terms) {
      if (term.factors.empty()) {
        dim.constant_ = saturatingAdd(dim.constant_, term.coefficient);
      } else if (!merged.empty() && sameFactors(merged.back().factors, term.factors)) {
        merged.back().coefficient = saturatingAdd(merged.back().coefficient, term.coefficient);
      } else {
        merged.push_back(std::move(term));
      }
    }
    std::erase_if(merged, [](const Dim::Term& term) { return term.coefficient == 0; });
    if (!merged.empty()) {
      dim.terms_ = std::make_shared<const std::vector<Dim::Term>>(std::move(merged));
    }
    return dim;
  }

  static Dim of(Dim::Term term) {
    Polynomial polynomial;
    polynomial.terms.push_back(std::move(term));
    return std::move(polynomial).canonical();
  }

  static Dim of(Atom atom) {
    if (atom.range.low == atom.range.high) {
      return atom.range.low;
    }
    return of(Dim::Term{1, {std::make_shared<const Atom>(std::move(atom))}});
  }

  /// The atom, if `dim` is one atom plus a constant.
  static const Atom* loneAtom(const Dim& dim) {
    if (!dim.terms_ || dim.terms_->size() != 1) {
      return nullptr;
    }
    const Dim::Term& term = dim.terms_->front();
    return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
  }

  static Dim extremum(Atom::Kind kind, Dim left, Dim right) {
    const bool lower = kind == Atom::Kind::min;
    const Interval difference = (left - right).bounds();
    if (difference.high <= 0 || difference.low >= 0) {
      return (difference.high <= 0) == lower ? left : right;
    }
    if (toString(right) < toString(left)) {
      std::swap(left, right);
    }
    const auto pick = [&](int64_t a, int64_t b) { return lower ? std::min(a, b) : std::max(a, b); };
    const Interval range{pick(left.bounds().low, right.bounds().low),
                         pick(left.bounds().high, right.bounds().high)};
    return of(
        Atom{kind, "", left, right, range, text(lower ? "min(" : "max(", left, ",", right, ")")});
  }
};

Dim::Dim(const Symbol& symbol)
    : Dim(Polynomial::of(
          Atom{Atom::Kind::symbol, symbol.name, 0, 0, symbol.range,
               text(symbol.name, "{", symbol.range.low, "..", symbol.range.high, "}")})) {}

Interval Dim::bounds() const {
  Interval sum{constant_, constant_};
  if (!terms_) {
    return sum;
  }
  for (const Term& term : *terms_) {
    Interval product{term.coefficient, term.coefficient};
    for (const auto& atom : term.factors) {
      product = multiply(product, atom->range);
    }
    sum = {saturatingAdd(sum.low, product.low), saturatingAdd(sum.high, product.high)};
  }
  return sum;
}

int64_t Dim::evaluate(std::span<const SymbolValue> values) const {
  int64_t sum = constant_;
  if (!terms_) {
    return sum;
  }
  for (const Term& term : *terms_) {
    int64_t product = term.coefficient;
    for (const auto& atom : term.factors) {
      product = saturatingMultiply(product, evaluateAtom(*atom, values));
    }
    sum = saturatingAdd(sum, product);
  }
  return sum;
}

void Dim::collectSymbols(std::vector<Symbol>& symbols) const {
  for (const Term& term : Polynomial(*this).terms) {
    for (const auto& atom : term.factors) {
      const Symbol symbol{atom->name, atom->range};
      if (atom->kind == Atom::Kind::symbol && std::ranges::count(symbols, symbol) == 0) {
        symbols.push_back(symbol);
      }
      atom->left.collectSymbols(symbols);
      atom->right.collectSymbols(symbols);
    }
  }
}

Dim operator+(const Dim& left, const Dim& right) {
  if (left.isConstant() || right.isConstant()) {
    Dim sum = left.isConstant() ? right : left;
    sum.constant_ = saturatingAdd(left.constant_, right.constant_);
    return sum;
  }
  Polynomial sum(left);
  std::ranges::move(Polynomial(right).terms, std::back_inserter(sum.terms));
  return std::move(sum).canonical();
}

Dim operator*(const Dim& left, const Dim& right) {
  if (left.isConstant() && right.isConstant()) {
    return saturatingMultiply(left.constant_, right.constant_);
  }
  Polynomial product;
  const Polynomial multiplicand(left);
  const Polynomial multiplier(right);
  if (!left.isConstant() && !right.isConstant() &&
      multiplicand.terms.size() * multiplier.terms.size() > kMaxProductTerms) {
    return kSaturated;
  }
  for (const Dim::Term& first : multiplicand.terms) {
    for (const Dim::Term& second : multiplier.terms) {
      Dim::Term term{saturatingMultiply(first.coefficient, second.coefficient), {}};
      std::ranges::merge(first.factors, second.factors, std::back_inserter(term.factors), {},
                         kKeyOf, kKeyOf);
      product.terms.push_back(std::move(term));
    }
  }
  return std::move(product).canonical();
}

bool operator==(const Dim& left, const Dim& right) {
  if (left.constant_ != right.constant_ || left.isConstant() != right.isConstant()) {
    return false;
  }
  return left.terms_ == right.terms_ ||
         std::ranges::equal(*left.terms_, *right.terms_, [](const auto& a, const auto& b) {
           return a.coefficient == b.coefficient && sameFactors(a.factors, b.factors);
         });
}

Dim floorDiv(const Dim& value, int64_t divisor) {
  if (value.isConstant()) {
    return quench::floorDiv(value.constant_, divisor);
  }
  // Whole multiples of the divisor move outside, and common factors cancel in what is left.
  Polynomial outside;
  Polynomial inside;
  int64_t common = divisor;
  for (Dim::Term term : *value.terms_) {
    if (term.coefficient % divisor == 0) {
      term.coefficient /= divisor;
      outside.terms.push_back(std::move(term));
    } else {
      common = std::gcd(common, term.coefficient % divisor);
      inside.terms.push_back(std::move(term));
    }
  }
  for (Dim::Term& term : inside.terms) {
    term.coefficient /= common;
  }
  const Dim whole = std::move(outside).canonical() + quench::floorDiv(value.constant_, divisor);
  const Dim rest = std::move(inside).canonical() + floorMod(value.constant_, divisor) / common;
  divisor /= common;

  if (const Atom* inner = Polynomial::loneAtom(rest);
      inner && inner->kind == Atom::Kind::floor_div) {
    return whole + floorDiv(inner->left + inner->right * rest.constant_,
                            saturatingMultiply(inner->right.value(), divisor));
  }
  const Interval range{quench::floorDiv(rest.bounds().low, divisor),
                       quench::floorDiv(rest.bounds().high, divisor)};
  return whole + Polynomial::of(Atom{Atom::Kind::floor_div, "", rest, divisor, range,
                                     text("floordiv(", rest, ",", divisor, ")")});
}

Dim min(const Dim& left, const Dim& right) {
  return Polynomial::extremum(Atom::Kind::min, left, right);
}

Dim max(const Dim& left, const Dim& right) {
  return Polynomial::extremum(Atom::Kind::max, left, right);
}

std::optional<Dim> divideExactly(const Dim& value, const Dim& divisor) {
  if (divisor == 0) {
    return std::nullopt;
  }
  const Dim::Term leading = Polynomial(divisor).terms.front();
  Dim quotient;
  for (Dim rest = value; rest != 0;) {
    const Dim::Term term = Polynomial(rest).terms.front();
    const bool saturated = term.coefficient <= -kSaturated || term.coefficient == kSaturated;
    if (saturated || term.coefficient % leading.coefficient != 0 ||
        !std::ranges::includes(term.factors, leading.factors, {}, kKeyOf, kKeyOf)) {
      return std::nullopt;
    }
    Dim::Term step{term.coefficient / leading.coefficient, {}};
    std::ranges::set_difference(term.factors, leading.factors, std::back_inserter(step.factors), {},
                                kKeyOf, kKeyOf);
    const Dim part = Polynomial::of(std::move(step));
    quotient = quotient + part;
    rest = rest - part * divisor;
  }
  return quotient;
}

std::optional<DimStep> lastStepOf(const Dim& dim) {
  if (dim.isConstant()) {
    return std::nullopt;
  }
  const Dim::Term leading = Polynomial(dim).terms.front();
  if (const Dim term = Polynomial::of(leading); term != dim) {
    return DimStep{DimStep::Kind::add, term, dim - term};
  }
  if (const Dim factor = Polynomial::of(Dim::Term{1, {leading.factors[0]}}); factor != dim) {
    const Dim::Term rest{leading.coefficient, {leading.factors.begin() + 1, leading.factors.end()}};
    return DimStep{DimStep::Kind::multiply, factor, Polynomial::of(rest)};
  }
  const Atom& atom = *leading.factors[0];
  if (atom.kind == Atom::Kind::symbol) {
    return std::nullopt;
  }
  const DimStep::Kind extremum =
      atom.kind == Atom::Kind::min ? DimStep::Kind::min : DimStep::Kind::max;
  return DimStep{atom.kind == Atom::Kind::floor_div ? DimStep::Kind::floor_div : extremum,
                 atom.left, atom.right};
}

std::string toString(const Dim& dim) {
  std::string out;
  for (const Dim::Term& term : Polynomial(dim).terms) {
    std::vector<std::string> parts;
    const std::string coefficient = std::to_string(term.coefficient);
    const std::string magnitude = coefficient.substr(term.coefficient < 0 ? 1 : 0);
    if (magnitude != "1" || term.factors.empty()) {
      parts.push_back(magnitude);
    }
    std::ranges::transform(term.factors, std::back_inserter(parts), kKeyOf);
    if (term.coefficient < 0 || !out.empty()) {
      out += term.coefficient < 0 ? '-' : '+';
    }
    out += join(parts, "*");
  }
  return out.empty() ? "0" : out;
}

}  // namespace quench::ops
