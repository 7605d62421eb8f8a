#include "driver/blame.h"

#include <algorithm>
#include <cmath>

namespace quench::driver {
namespace {

// An error of a tenth of the signal's amplitude.
constexpr double kPoorDb = 20;
// About the best that one rounding to 8 bits leaves, so a fall to here is no layer's fault.
constexpr double kBestInt8Db = 45;
constexpr size_t kBlamedLayers = 3;

std::string wholeDecibels(double sqnr) { return text(std::lround(std::floor(sqnr))); }

}  // namespace

const TensorError* findPoorOutput(const Comparison& comparison) {
  const auto sqnrOf = [](const TensorError& output) { return output.meter.sqnrDb(); };
  const auto worst = std::ranges::min_element(comparison.outputs, {}, sqnrOf);
  return worst != comparison.outputs.end() && sqnrOf(*worst) < kPoorDb ? &*worst : nullptr;
}

std::string explainLoss(const TensorError& output, std::span<const TensorError> layers) {
  // Errors accumulate, so a layer is to blame for how far it goes below every layer before it.
  std::vector<std::pair<double, const TensorError*>> falls;
  double lowest = kBestInt8Db;
  for (const TensorError& layer : layers) {
    if (const double sqnr = layer.meter.sqnrDb(); sqnr < lowest) {
      falls.emplace_back(sqnr - lowest, &layer);
      lowest = sqnr;
    }
  }
  std::ranges::sort(falls);
  falls.resize(std::min(falls.size(), kBlamedLayers));
  std::ranges::sort(falls, {}, [](const auto& fall) { return fall.second; });

  std::vector<std::string> places;
  places.reserve(falls.size());
  for (const auto& [change, layer] : falls) {
    places.push_back(text("'", layer->name, "' (", layer->kind, ", to ",
                          wholeDecibels(layer->meter.sqnrDb()), " dB)"));
  }
  const std::string fault =
      output.meter.sawNonFiniteError()
          ? "differs from the float model's by NaN or infinity"
          : text("has an SQNR of only ", wholeDecibels(output.meter.sqnrDb()), " dB");
  return text("output '", output.name, "' ", fault,
              places.empty() ? "" : "; accuracy falls most at ", join(places, ", "),
              "; check the preprocessing and the calibration data, and see quench compare");
}

}  // namespace quench::driver
