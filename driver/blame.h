// Tells the user that an artifact has lost too much accuracy, and at which layers.
#pragma once

#include "driver/comparison.h"

namespace quench::driver {

/// The least accurate output, if it is too poor to pass over in silence.
const TensorError* findPoorOutput(const Comparison& comparison);

/// `layers` are in the order in which they run.
std::string explainLoss(const TensorError& output, std::span<const TensorError> layers);

}  // namespace quench::driver
