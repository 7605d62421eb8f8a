#include "driver/text/spelling.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "llvm/ADT/StringRef.h"

#include "base/text.h"

namespace quench::driver {

std::string quoteNearest(std::string_view word, const std::set<std::string_view>& names,
                         size_t count) {
  // A distance takes the product of two lengths, and a file may hold a word of any length.
  constexpr size_t kMostCompared = 256;
  // People often type only the telling part of a long name, so those that hold the word come first.
  const llvm::StringRef core = llvm::StringRef(word).trim('*').take_front(kMostCompared);
  std::vector<std::tuple<bool, unsigned, std::string_view>> ranked;
  ranked.reserve(names.size());
  for (const llvm::StringRef name : names) {
    ranked.emplace_back(!name.contains_insensitive(core), name.edit_distance_insensitive(core),
                        name);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), count));
  std::vector<std::string> quoted;
  quoted.reserve(ranked.size());
  for (const auto& [isUnrelated, distance, name] : ranked) {
    quoted.push_back(text("'", name, "'"));
  }
  return join(quoted, ", ");
}

}  // namespace quench::driver
