// An op's constant f32 weights: how they change when channels are mapped, and what replaces them.
#pragma once

#include "ir/dialect.h"
#include "quantization/precision.h"
#include "quantization/weights.h"

namespace quench::quantization {

/// Whether the op has weights and a bias that are f32 constants. It may be null.
bool hasFloatWeights(mlir::Operation* op);

/// Whether every window of the op lies within its input, so that a shift of a channel moves all its
/// results alike.
bool readsNoPadding(mlir::Operation* op);

/// The integer bits that a precision gives the op's weights: 8, 4, or 0 if they stay floats.
int weightBitsOf(mlir::Operation* op, Precision precision);

/// The constants with which the op takes a mapped input and gives a result that is mapped by
/// factors alone.
FloatWeights mappedWeights(mlir::Operation* op, const ChannelMap& input = {},
                           const ChannelMap& result = {});

void setWeights(mlir::Operation* op, FloatWeights weights);
/// The op's weights become an i8 constant behind a dequantize.
void setWeights(mlir::Operation* op, QuantizedWeights weights);

}  // namespace quench::quantization
