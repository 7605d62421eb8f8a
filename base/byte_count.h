// The value of every option that takes a size in bytes.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace quench {

/// Such as `4096`, `1.5MB` or `256KiB`. The unit's case does not matter, and a part of a byte is
/// dropped.
Result<int64_t> parseByteCount(std::string_view word);

}  // namespace quench
