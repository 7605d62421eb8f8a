#include "driver/compare/influence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quench::driver {
namespace {

struct Group {
  size_t begin = 0;
  size_t end = 0;
  double noise = 0;
  /// A guess at the noise of its worst layer.
  double promise = 0;

  bool isSingle() const { return end - begin == 1; }
};

double sumOf(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// How likely each layer is to be at fault. Half goes by its own noise, and half is spread evenly
/// for the errors that are amplified later.
std::vector<double> suspicionOf(std::span<const double> ownNoise) {
  std::vector<double> suspicion(ownNoise.size());
  // An error above the signal is no more likely to matter than one as large as it.
  std::ranges::transform(ownNoise, suspicion.begin(),
                         [](double noise) { return std::min(noise, 1.0); });
  const double total = sumOf(suspicion);
  for (double& each : suspicion) {
    each = each / total + 1 / static_cast<double>(suspicion.size());
  }
  return suspicion;
}

/// Where a group splits into two that are about equally suspect.
size_t middleOf(const Group& group, std::span<const double> suspicion) {
  double left = sumOf(suspicion.subspan(group.begin, group.end - group.begin)) / 2;
  size_t middle = group.begin;
  do {
    left -= suspicion[middle++];
  } while (middle + 1 < group.end && left > suspicion[middle] / 2);
  return middle;
}

}  // namespace

Result<std::vector<Influence>> findInfluences(std::span<const double> ownNoise, size_t count,
                                              const Probe& probe) {
  if (ownNoise.empty()) {
    return std::vector<Influence>();
  }
  const std::vector<double> suspicion = suspicionOf(ownNoise);
  std::vector<Group> groups;
  const auto add = [&](size_t begin, size_t end) -> Status {
    QUENCH_ASSIGN(const double noise, probe(begin, end));
    const auto members = std::span(suspicion).subspan(begin, end - begin);
    groups.push_back({begin, end, noise, noise * std::ranges::max(members) / sumOf(members)});
    return {};
  };
  QUENCH_TRY(add(0, ownNoise.size()));
  for (size_t probes = 1; probes + 2 <= kMaxProbes; probes += 2) {
    std::ranges::sort(groups, std::greater(), &Group::promise);
    const auto next = std::ranges::find(groups, false, &Group::isSingle);
    if (next == groups.end() || std::cmp_greater_equal(next - groups.begin(), count)) {
      break;
    }
    const Group whole = *next;
    groups.erase(next);
    const size_t middle = middleOf(whole, suspicion);
    QUENCH_TRY(add(whole.begin, middle));
    QUENCH_TRY(add(middle, whole.end));
  }
  double total = 0;
  for (const Group& group : groups) {
    total += group.noise;
  }
  std::vector<Influence> influences;
  for (const Group& group : groups) {
    if (group.isSingle()) {
      influences.push_back({group.begin, group.noise, group.noise / total});
    }
  }
  std::ranges::sort(influences, std::greater(), &Influence::noise);
  return influences;
}

}  // namespace quench::driver
