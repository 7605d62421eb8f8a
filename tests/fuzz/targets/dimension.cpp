// The text of a symbolic dimension, as artifacts and the IR hold it.
#include <algorithm>

#include "ops/dim.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

/// Arithmetic that saturates keeps no laws. Numbers this short cannot get there.
bool isFarFromSaturation(std::string_view source) {
  constexpr size_t kMostDigits = 18;
  const auto isDigit = [](char c) { return c >= '0' && c <= '9'; };
  return source.size() <= kMostDigits * 8 &&
         static_cast<size_t>(std::ranges::count_if(source, isDigit)) < kMostDigits;
}

void checkBounds(const ops::Dim& dim) {
  std::vector<ops::Symbol> symbols;
  dim.collectSymbols(symbols);
  for (const int64_t quarters : {0, 1, 2, 4}) {
    std::vector<ops::SymbolValue> values;
    for (const auto& [name, range] : symbols) {
      if (std::ranges::count(symbols, name, &ops::Symbol::name) > 1) {
        return;  // A graph refuses a name with two ranges.
      }
      values.push_back({name, range.low + (range.high - range.low) * quarters / 4});
    }
    require(dim.bounds().contains(dim.evaluate(values)), "the bounds hold every value");
  }
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  const Result<ops::Dim> dim = ops::Dim::parse(asText(input));
  if (!dim.ok()) {
    return false;
  }
  // As the type rules and a run use it.
  ceilDiv(*dim * *dim - *dim, 3).evaluate({});
  const Result<ops::Dim> again = ops::Dim::parse(toString(*dim));
  if (isFarFromSaturation(asText(input))) {
    require(again.ok() && *again == *dim, "its text reads back as itself");
    checkBounds(*dim);
  }
  return true;
}

}  // namespace quench::testing
