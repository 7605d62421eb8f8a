#include "driver/options/byte_count.h"

#include <algorithm>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace quench::driver {
namespace {

/// A bare K, M or G means powers of 1000 to some people and of 1024 to others, so it is refused.
constexpr std::pair<llvm::StringLiteral, int64_t> kUnits[] = {
    {"", 1},          {"B", 1},         {"kB", 1'000},   {"MB", 1'000'000}, {"GB", 1'000'000'000},
    {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}};

}  // namespace

Result<int64_t> parseByteCount(std::string_view word) {
  const llvm::StringRef all = llvm::StringRef(word).trim();
  const llvm::StringRef number = all.take_front(all.find_first_not_of("0123456789."));
  const llvm::StringRef suffix = all.drop_front(number.size()).ltrim();
  const auto [whole, fraction] = number.split('.');
  const auto* unit = std::ranges::find_if(
      kUnits, [&](const auto& each) { return suffix.equals_insensitive(each.first); });
  QUENCH_REQUIRE(!whole.empty() && !fraction.contains('.') && unit != std::end(kUnits), "'", word,
                 "' is not a size; give a number of bytes, or one with kB, MB or GB (powers of ",
                 "1000) or KiB, MiB or GiB (powers of 1024)");
  QUENCH_REQUIRE(unit->second > 1 || fraction.empty(), "'", word,
                 "' is not a whole number of bytes; add a unit, as in 1.5MB");
  // From the last digit up, which is exact where a double would make 8.2MB one byte short.
  int64_t part = 0;
  for (const char digit : llvm::reverse(fraction)) {
    part = (part + (digit - '0') * unit->second) / 10;
  }
  int64_t count = 0;
  QUENCH_REQUIRE(llvm::to_integer(whole, count, 10) &&
                     llvm::MulOverflow(count, unit->second, count) == 0 &&
                     llvm::AddOverflow(count, part, count) == 0,
                 "'", word, "' is too large");
  return count;
}

}  // namespace quench::driver
