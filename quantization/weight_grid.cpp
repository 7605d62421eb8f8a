#include "quantization/weight_grid.h"

#include <limits>
#include <numeric>

#include "base/integers.h"
#include "ops/bounded_groups.h"

namespace quench::quantization {
namespace {

// Times any code, it is still an i8.
constexpr float kMaxMultiplier = 15;
// The largest weight of a channel gets this code, between the limits of the two signs. Multipliers
// that clip a group's largest weight to under half are not tried.
constexpr float kLargestCode = 7.5F;

// A tap is padded to whole runs of any size.
constexpr int64_t kWidestGroup = std::ranges::max(ops::kGroupSizes);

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

WeightGrid WeightGrid::ofBoundedGroups(std::span<const float> row, double leastScale,
                                       int64_t inputs, int groupSize) {
  WeightGrid grid;
  grid.groupSize_ = groupSize;
  grid.inputs_ = static_cast<uint32_t>(inputs);
  // The two groups of the last run have two sums each.
  grid.spent_.resize(grid.sumOf(row.size() - 1, 0) / 4 * 4 + 4);
  std::vector<float> sums(grid.spent_.size());
  for (size_t position = 0; position < row.size(); ++position) {
    sums[grid.sumOf(position, row[position])] += std::fabs(row[position]);
  }
  grid.scale_ = static_cast<float>(std::max(std::ranges::max(sums) / double{INT8_MAX}, leastScale));
  return grid;
}

size_t WeightGrid::sumOf(size_t position, float weight) const {
  const auto at = static_cast<uint32_t>(position);
  const int64_t padded = at / inputs_ * roundUp(inputs_, 2 * kWidestGroup) + at % inputs_;
  return 2 * ops::groupOf(padded, groupSize_) + (weight < 0 ? 1 : 0);
}

int8_t WeightGrid::roundWithinBound(size_t position, float weight) {
  uint8_t& spent = spent_[sumOf(position, weight)];
  const auto room = static_cast<float>(std::min(ops::kGroupBound - spent, INT8_MAX));
  const auto steps = static_cast<int8_t>(nearest(weight / scale_, -room, room));
  spent += std::abs(steps);
  return steps;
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
