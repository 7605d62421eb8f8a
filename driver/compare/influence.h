// Finds the layers whose own errors do the most harm at the outputs.
//
// A large error may die out and a small one be amplified, so each is added to the float model's
// tensor, and the outputs are measured. Errors add up in power, so whole runs of layers are tried
// at once, and only the harmful ones are split.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/result.h"

namespace quench::driver {

struct Influence {
  size_t layer = 0;
  /// What the probe gives for this layer alone.
  double noise = 0;
  /// Of the noise of all layers.
  double share = 0;
};

/// The outputs' noise when layers `[begin, end)` add their own errors.
using Probe = std::function<Result<double>(size_t begin, size_t end)>;

inline constexpr size_t kMaxProbes = 72;

/// `ownNoise` is each layer's noise over its signal, and only steers the search. It stops when the
/// `count` worst are known. It gives every layer that it has tried alone, the worst first.
Result<std::vector<Influence>> findInfluences(std::span<const double> ownNoise, size_t count,
                                              const Probe& probe);

}  // namespace quench::driver
