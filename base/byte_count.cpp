#include "base/byte_count.h"

#include <algorithm>
#include <charconv>

namespace quench {
namespace {

struct Unit {
  std::string_view name;
  int64_t bytes;
};

/// A bare K, M or G means powers of 1000 to some people and of 1024 to others, so it is refused.
constexpr Unit kUnits[] = {
    {"", 1},          {"b", 1},         {"kb", 1'000},   {"mb", 1'000'000}, {"gb", 1'000'000'000},
    {"kib", 1 << 10}, {"mib", 1 << 20}, {"gib", 1 << 30}};

constexpr std::string_view kSpaces = " \t\n\v\f\r";

/// Takes the start of `rest` that has only these characters.
std::string_view takeAnyOf(std::string_view characters, std::string_view& rest) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
  rest.remove_prefix(taken.size());
  return taken;
}

char lowerCase(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

}  // namespace

Result<int64_t> parseByteCount(std::string_view word) {
  constexpr std::string_view kDigits = "0123456789";
  std::string_view rest = word.substr(0, word.find_last_not_of(kSpaces) + 1);
  takeAnyOf(kSpaces, rest);
  const std::string_view whole = takeAnyOf(kDigits, rest);
  rest.remove_prefix(rest.starts_with('.') ? 1 : 0);
  const std::string_view fraction = takeAnyOf(kDigits, rest);
  takeAnyOf(kSpaces, rest);
  const Unit* unit = std::ranges::find_if(kUnits, [&](const Unit& each) {
    return std::ranges::equal(each.name, rest, {}, {}, lowerCase);
  });
  QUENCH_REQUIRE(!whole.empty() && unit != std::end(kUnits), "'", word,
                 "' is not a size; give a number of bytes, or one with kB, MB or GB (powers of ",
                 "1000) or KiB, MiB or GiB (powers of 1024)");
  QUENCH_REQUIRE(unit->bytes > 1 || fraction.empty(), "'", word,
                 "' is not a whole number of bytes; add a unit, as in 1.5MB");
  // From the last digit up, which is exact where a double would make 8.2MB one byte short.
  int64_t part = 0;
  for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit) {
    part = (part + (*digit - '0') * unit->bytes) / 10;
  }
  int64_t count = 0;
  QUENCH_REQUIRE(std::from_chars(whole.begin(), whole.end(), count).ec == std::errc() &&
                     !__builtin_mul_overflow(count, unit->bytes, &count) &&
                     !__builtin_add_overflow(count, part, &count),
                 "'", word, "' is too large");
  return count;
}

}  // namespace quench
