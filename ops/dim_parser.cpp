// Reads the text form of a Dim:
//
//   sum     = ["-"] product {("+" | "-") product}
//   product = atom {"*" atom}
//   atom    = integer | name "{" integer ".." integer "}" | name "(" sum "," sum ")"
//
// There are no bare parentheses, but a product of calls can still multiply out, hence the limits.
#include <charconv>

#include "ops/dim.h"

namespace quench::ops {
namespace {

constexpr size_t kMaxLength = 4096;
constexpr int kMaxDepth = 32;

class Parser {
 public:
  explicit Parser(std::string_view source) : rest_(source) {}

  Result<Dim> whole() {
    QUENCH_REQUIRE(rest_.size() <= kMaxLength, "it is longer than ", kMaxLength, " characters");
    QUENCH_ASSIGN(Dim dim, sum(0));
    QUENCH_REQUIRE(rest_.empty(), "unexpected '", rest_, "'");
    return dim;
  }

 private:
  bool accept(std::string_view token) {
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  Status expect(std::string_view token) {
    QUENCH_REQUIRE(accept(token), "expected '", token, "' before '", rest_, "'");
    return {};
  }

  Result<int64_t> integer() {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    QUENCH_REQUIRE(error == std::errc(), "expected an integer before '", rest_, "'");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  std::string_view name() {
    const auto fits = [](char c, bool first) {
      return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
             (!first && c >= '0' && c <= '9');
    };
    size_t length = 0;
    while (length < rest_.size() && fits(rest_[length], length == 0)) {
      ++length;
    }
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return word;
  }

  Result<Dim> sum(int depth) {
    QUENCH_REQUIRE(depth < kMaxDepth, "it nests more than ", kMaxDepth, " deep");
    Dim total;
    bool negative = accept("-");
    do {
      QUENCH_ASSIGN(const Dim term, product(depth));
      total = negative ? total - term : total + term;
      negative = accept("-");
    } while (negative || accept("+"));
    return total;
  }

  Result<Dim> product(int depth) {
    Dim total = 1;
    do {
      QUENCH_ASSIGN(const Dim factor, atom(depth));
      const bool isSymbolic = !total.isConstant() && !factor.isConstant();
      total = total * factor;
      const bool isSaturated = isSymbolic && total.isConstant();
      QUENCH_REQUIRE(!isSaturated && toString(total).size() <= kMaxLength,
                     "it multiplies out to more than ", kMaxLength, " characters");
    } while (accept("*"));
    return total;
  }

  Result<Dim> atom(int depth) {
    const std::string_view word = name();
    if (word.empty()) {
      QUENCH_ASSIGN(const int64_t value, integer());
      return Dim(value);
    }
    return accept("(") ? call(word, depth) : symbol(word);
  }

  Result<Dim> symbol(std::string_view word) {
    QUENCH_TRY(expect("{"));
    QUENCH_ASSIGN(const int64_t low, integer());
    QUENCH_TRY(expect(".."));
    QUENCH_ASSIGN(const int64_t high, integer());
    QUENCH_TRY(expect("}"));
    QUENCH_REQUIRE(low <= high, "the range of '", word, "' is empty");
    return Dim(Symbol{std::string(word), {low, high}});
  }

  Result<Dim> call(std::string_view function, int depth) {
    QUENCH_ASSIGN(const Dim left, sum(depth + 1));
    QUENCH_TRY(expect(","));
    QUENCH_ASSIGN(const Dim right, sum(depth + 1));
    QUENCH_TRY(expect(")"));
    if (function == "floordiv") {
      QUENCH_REQUIRE(right.isConstant() && right.value() > 0,
                     "floordiv needs a positive constant divisor, not ", right);
      return floorDiv(left, right.value());
    }
    QUENCH_REQUIRE(function == "min" || function == "max", "unknown function '", function, "'");
    return function == "min" ? min(left, right) : max(left, right);
  }

  std::string_view rest_;
};

}  // namespace

Result<Dim> Dim::parse(std::string_view source) {
  return within(Parser(source).whole(), "dimension '", source, "'");
}

}  // namespace quench::ops
