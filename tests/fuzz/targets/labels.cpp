// Reads a list of labels, for a folder of three samples and for a stack of three.
#include "data/labels.h"

#include "data/npy.h"
#include "tests/fuzz/support/scratch.h"

namespace quench::testing {
namespace {

const Scratch scratch;

constexpr int64_t kClasses = 3;

data::DataSet samplesIn(std::string_view folder, std::initializer_list<std::string_view> names,
                        int64_t rows) {
  for (const std::string_view name : names) {
    scratch.write(text(folder, '/', name),
                  data::encodeNpy(ops::Tensor(ops::ElementType::f32, {rows})));
  }
  return *data::DataSet::open(text(scratch.folder(), '/', folder),
                              {{"x", ops::ElementType::f32, {1}}}, {});
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  static const std::array sets{samplesIn("named", {"a.npy", "b c.npy", "sub/a.npy"}, 1),
                               samplesIn("numbered", {"0.npy", "1.npy", "2.npy"}, 1),
                               samplesIn("stacked", {"all.npy"}, 3)};
  const std::filesystem::path path = scratch.write("labels", asText(input));
  bool isAccepted = false;
  for (const data::DataSet& samples : sets) {
    if (const auto classes = data::readLabels(path, samples, kClasses); classes.ok()) {
      require(classes->size() == samples.size() && std::ranges::min(*classes) >= 0 &&
                  std::ranges::max(*classes) < kClasses,
              "each sample has one of the classes");
      isAccepted = true;
    }
  }
  return isAccepted;
}

}  // namespace quench::testing
