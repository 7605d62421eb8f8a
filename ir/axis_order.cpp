#include "ir/axis_order.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace quench::nn {
namespace {

/// The axes in `order` whose size is not one.
ops::Ints longAxes(const ops::Shape& shape, const ops::Ints& order) {
  ops::Ints axes;
  for (const int64_t axis : order) {
    if (shape[axis] != 1) {
      axes.push_back(axis);
    }
  }
  return axes;
}

/// Some axes of the input, and the axes of the result that hold the same elements.
struct AxisGroup {
  ops::Ints from;
  ops::Ints to;
};

/// Splits a reshape into the smallest groups of axes that it maps onto each other.
std::optional<std::vector<AxisGroup>> matchAxes(const ops::Shape& input, const ops::Ints& from,
                                                const ops::Shape& result, const ops::Ints& to) {
  std::vector<AxisGroup> groups;
  const int64_t* nextFrom = from.begin();
  const int64_t* nextTo = to.begin();
  while (nextFrom != from.end() || nextTo != to.end()) {
    AxisGroup& group = groups.emplace_back();
    ops::Dim taken = 1;
    ops::Dim given = 1;
    while (group.from.empty() || taken != given) {
      if (nextFrom != from.end() && taken.bounds().high <= given.bounds().high) {
        taken = taken * input[*nextFrom];
        group.from.push_back(*nextFrom++);
      } else if (nextTo != to.end()) {
        given = given * result[*nextTo];
        group.to.push_back(*nextTo++);
      } else {
        return std::nullopt;
      }
    }
  }
  return groups;
}

}  // namespace

bool movesNoData(const ops::Shape& input, const ops::Ints& permutation) {
  return std::ranges::is_sorted(longAxes(input, permutation));
}

std::optional<ReshapeThenTranspose> reshapeFirst(const ops::Shape& input,
                                                 const ops::Ints& permutation,
                                                 const ops::Shape& result) {
  const ops::Ints resultAxes = longAxes(result, ops::identityPermutation(result.size()));
  auto groups = matchAxes(input, longAxes(input, permutation), result, resultAxes);
  if (!groups || ops::elementCount(input) == 0) {
    return std::nullopt;
  }
  std::ranges::sort(*groups, {}, [](const AxisGroup& group) { return group.from.front(); });

  // `order` lists the result's axes as they lie in the input's memory. Those of size one stay put.
  ops::Ints order = ops::identityPermutation(result.size());
  const int64_t* slot = resultAxes.begin();
  int64_t previous = -1;
  for (const AxisGroup& group : *groups) {
    for (const int64_t axis : group.from) {
      if (axis < std::exchange(previous, axis)) {
        return std::nullopt;
      }
    }
    for (const int64_t axis : group.to) {
      order[*slot++] = axis;
    }
  }
  return ReshapeThenTranspose{ops::permute(result, order), ops::inversePermutation(order)};
}

}  // namespace quench::nn
