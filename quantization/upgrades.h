// Orders the ways to raise precision, by the noise that each removes for what it costs.
#pragma once

#include "quantization/equalize.h"
#include "quantization/sensitivity.h"

namespace quench::quantization {

/// New precisions for some ops of the Numbering.
using Upgrade = std::vector<std::pair<size_t, Precision>>;

/// Each upgrade is the best once those before it are made, and the last leaves in f32 every op that
/// no rule has pinned. The sources were measured with the activations of all `families` in float.
std::vector<Upgrade> orderUpgrades(mlir::func::FuncOp function, std::span<const LayerScheme> layers,
                                   std::span<const NoiseSource> sources,
                                   std::span<const CostlyFamily> families);

}  // namespace quench::quantization
