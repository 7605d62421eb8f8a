// Numbers and names as people read them, in any locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace quench::driver {

std::string fixed(double value, int decimals);
/// With three digits.
std::string significant(double value);
/// Such as `1.3 MB`, in powers of 1000.
std::string scaled(int64_t count, std::string_view unit);
inline std::string bytes(int64_t count) { return scaled(count, "B"); }
std::string percent(double part, double whole);

/// Names come from models and file systems, and must not steer a terminal. Control characters
/// become escapes such as `\x1b`.
std::string printable(std::string_view words, bool keepNewlines = false);

}  // namespace quench::driver
