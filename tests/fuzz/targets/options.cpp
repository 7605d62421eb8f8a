// Sets the options of a compile, from lines such as `shape x=1x3x8..16`.
#include "driver/options/options.h"

#include "data/text_table.h"
#include "tests/fuzz/target.h"

namespace quench::testing {

bool fuzz(std::span<const std::byte> input) {
  driver::CompileOptions options;
  for (const auto& [number, line] : data::linesWithContents(asText(input))) {
    const std::string_view name = line.substr(0, line.find(' '));
    // That one reads the file that it names.
    if (name == "const" ||
        !setOption(options, name, line.substr(std::min(name.size() + 1, line.size()))).ok()) {
      return false;
    }
  }
  for (const auto& [name, shape] : options.shapes) {
    require(shape.size() <= ops::kMaxRank, "a shape is within the limit on rank");
    for (const auto [low, high] : shape) {
      require(0 <= low && low <= high && high <= ops::kMaxElements, "a range holds sizes");
    }
  }
  return options.check().ok();
}

}  // namespace quench::testing
