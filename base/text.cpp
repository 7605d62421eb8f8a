#include "base/text.h"

#include <array>
#include <charconv>

namespace quench {
namespace {

template <class Float>
std::string shortestDecimal(Float value) {
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

}  // namespace

std::string toString(float value) { return shortestDecimal(value); }
std::string toString(double value) { return shortestDecimal(value); }

}  // namespace quench
