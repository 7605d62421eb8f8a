#include "quantization/weight_grid.h"

#include <limits>
#include <numeric>

namespace quench::quantization {
namespace {

// Times any code, it is still an i8.
constexpr float kMaxMultiplier = 15;
// The largest weight of a channel gets this code, between the limits of the two signs. Multipliers
// that clip a group's largest weight to under half are not tried.
constexpr float kLargestCode = 7.5F;

float largestOf(std::span<const float> weights) {
  const auto [lowest, highest] = std::ranges::minmax(weights);
  return std::max(-lowest, highest);
}

}  // namespace

WeightGrid WeightGrid::ofEightBits(std::span<const float> row, double leastScale) {
  WeightGrid grid;
  grid.scale_ = static_cast<float>(std::max(largestOf(row) / double{INT8_MAX}, leastScale));
  return grid;
}

WeightGrid WeightGrid::ofFourBits(std::span<const float> row, double leastScale, int64_t inputs,
                                  std::span<const float> power) {
  WeightGrid grid;
  grid.scale_ = static_cast<float>(
      std::max(largestOf(row) / double{kLargestCode * kMaxMultiplier}, leastScale));
  for (int64_t start = 0; start < std::ssize(row);) {
    const int64_t size = std::min(kWeightGroup, inputs - start % inputs);
    const float multiplier =
        grid.bestMultiplier(row.subspan(start, size), power.subspan(start, size));
    grid.multipliers_.insert(grid.multipliers_.end(), size, static_cast<int8_t>(multiplier));
    start += size;
  }
  return grid;
}

/// A negative multiplier gives the extra code to the positive weights.
float WeightGrid::bestMultiplier(std::span<const float> group, std::span<const float> power) const {
  const float covering = std::ceil(largestOf(group) / scale_ / kLargestCode);
  const auto widest = static_cast<int>(std::min(covering + 1, kMaxMultiplier));
  float best = 1;
  float least = std::numeric_limits<float>::infinity();
  for (int size = widest; size > 0 && 2 * size >= widest; --size) {
    for (const auto multiplier : {static_cast<float>(size), static_cast<float>(-size)}) {
      // Apart from their sum, the errors vectorize.
      float errors[kWeightGroup];
      for (size_t index = 0; index < group.size(); ++index) {
        const float steps = group[index] / scale_;
        const float error = steps - multiplier * code(steps, multiplier);
        errors[index] = error * error * power[index];
      }
      if (const float sum = std::accumulate(errors, errors + group.size(), 0.0F); sum < least) {
        least = sum;
        best = multiplier;
      }
    }
  }
  return best;
}

}  // namespace quench::quantization
