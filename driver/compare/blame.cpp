#include "driver/compare/blame.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include "driver/formats/json_input.h"
#include "driver/text/formatting.h"

namespace quench::driver {
namespace {

constexpr size_t kLayersInWarning = 3;

/// JSON cannot hold a name that is not UTF-8, so a wildcard stands for each byte beyond ASCII.
std::string patternFor(std::string name) {
  if (!llvm::json::isUTF8(name)) {
    std::ranges::replace_if(name, [](char byte) { return !llvm::isASCII(byte); }, '?');
  }
  return name;
}

/// Several ops may come from one node, and the rule of the worst is the one to keep.
std::vector<std::string> rulesFor(std::span<const TensorError* const> blamed) {
  std::set<std::string_view> nodes;
  std::vector<std::string> rules;
  for (const TensorError* layer : blamed) {
    if (nodes.insert(layer->blame->node).second) {
      rules.push_back(ruleFor(*layer->blame));
    }
  }
  return rules;
}

}  // namespace

const TensorError* findPoorOutput(const Comparison& comparison) {
  const auto sqnrOf = [](const TensorError& output) { return output.meter.sqnrDb(); };
  const auto worst = std::ranges::min_element(comparison.outputs, {}, sqnrOf);
  return worst != comparison.outputs.end() && sqnrOf(*worst) < kPoorDb ? &*worst : nullptr;
}

std::vector<const TensorError*> blamedLayers(std::span<const TensorError> layers) {
  std::vector<const TensorError*> blamed;
  for (const TensorError& layer : layers) {
    if (layer.blame) {
      blamed.push_back(&layer);
    }
  }
  std::ranges::sort(blamed, {}, [](const TensorError* layer) { return -layer->blame->share; });
  return blamed;
}

std::string ruleFor(const Blame& blame) {
  return text(R"({"node": )", quoteJson(patternFor(blame.node)), R"(, "precision": ")", blame.cure,
              R"("})");
}

std::string rulesFileFor(std::span<const TensorError> layers) {
  return text("{\"rules\": [\n  ", join(rulesFor(blamedLayers(layers)), ",\n  "), "\n]}\n");
}

std::string explainLoss(const TensorError& output, std::span<const TensorError> layers) {
  std::string message =
      text("output '", output.name, "' ",
           output.meter.sawNonFiniteError()
               ? "differs from the float model's by NaN or infinity"
               : text("has an SQNR of only ", fixed(std::floor(output.meter.sqnrDb()), 0), " dB"));
  std::vector<const TensorError*> blamed = blamedLayers(layers);
  blamed.resize(std::min(blamed.size(), kLayersInWarning));
  if (!blamed.empty()) {
    std::vector<std::string> places;
    places.reserve(blamed.size());
    for (const TensorError* layer : blamed) {
      places.push_back(text("'", layer->name, "' (", layer->kind, ", ",
                            fixed(100 * layer->blame->share, 0), "%)"));
    }
    message += text("; the most error comes from ", join(places, ", "),
                    "; a --rules file with this raises their precision:\n  [",
                    join(rulesFor(blamed), ",\n   "), "]");
  }
  return text(message, "\n  Check the preprocessing and the calibration data too, and see ",
              "quench compare --report");
}

}  // namespace quench::driver
