// Suggestions for a name that was mistyped.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace quench::driver {

/// The `count` names that are most like `word`, best first, as in `'conv1', 'conv2'`.
std::string quoteNearest(std::string_view word, const std::set<std::string_view>& names,
                         size_t count = 3);

}  // namespace quench::driver
