// Carries a scheme out on the float model that it is for.
#pragma once

#include "ir/dialect.h"
#include "quantization/scheme.h"

namespace quench::quantization {

/// Maps the channels, rounds the weights, and leaves the precisions and ranges as attributes for
/// nn-insert-quantization.
void applyScheme(mlir::func::FuncOp function, const Scheme& scheme);

/// The same, but all weights stay floats, so the model computes what it did. For each tensor of the
/// Numbering, it gives the value that now has its ranges.
std::vector<mlir::Value> mapChannels(mlir::func::FuncOp function, const Scheme& scheme);

}  // namespace quench::quantization
