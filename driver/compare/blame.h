// Tells the user that an artifact has lost too much accuracy, at which layers, and what to do.
#pragma once

#include "driver/compare/comparison.h"

namespace quench::driver {

/// An error of a tenth of the signal's amplitude.
inline constexpr double kPoorDb = 20;

/// The least accurate output, if it is too poor to pass over in silence.
const TensorError* findPoorOutput(const Comparison& comparison);

/// The layers that have blame, the worst first.
std::vector<const TensorError*> blamedLayers(std::span<const TensorError> layers);

/// The rule that cures one layer, as JSON on one line.
std::string ruleFor(const Blame& blame);
/// The contents of a file for `--rules` that cures them all.
std::string rulesFileFor(std::span<const TensorError> layers);

std::string explainLoss(const TensorError& output, std::span<const TensorError> layers);

}  // namespace quench::driver
