#include "driver/text/formatting.h"

#include <array>
#include <charconv>

#include "base/text.h"

namespace quench::driver {

std::string fixed(double value, int decimals) {
  std::array<char, 64> buffer{};
  const auto [end, error] =
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::fixed, decimals);
  return error == std::errc() ? std::string(buffer.begin(), end) : text(value);
}

std::string significant(double value) {
  std::array<char, 32> buffer{};
  return {buffer.begin(),
          std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::general, 3).ptr};
}

std::string scaled(int64_t count, std::string_view unit) {
  auto value = static_cast<double>(count);
  std::string_view prefixes = " kMGT";
  // With one decimal, 999.95 would be shown as 1000.0.
  while (value >= 999.95 && prefixes.size() > 1) {
    value /= 1000;
    prefixes.remove_prefix(1);
  }
  return count < 1000 ? text(count, " ", unit) : text(fixed(value, 1), " ", prefixes[0], unit);
}

std::string percent(double part, double whole) {
  return fixed(whole == 0 ? 0 : 100 * part / whole, 1) + "%";
}

std::string printable(std::string_view words, bool keepNewlines) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string safe;
  for (const char character : words) {
    const auto byte = static_cast<unsigned char>(character);
    const bool controls = (byte < ' ' || byte == 0x7f) && !(keepNewlines && byte == '\n');
    safe += controls ? text("\\x", kHex[byte / 16], kHex[byte % 16]) : text(character);
  }
  return safe;
}

}  // namespace quench::driver
