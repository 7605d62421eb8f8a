// Attributes of a constant that say in which smaller form its weights fit. They are hints: codegen
// checks that the form holds every value, and otherwise stores the constant as it is.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::nn {

/// A unit attribute: every f32 weight is an f16 too.
inline constexpr llvm::StringLiteral kWeightHalvesAttribute = "nn.weight_halves";

/// An array of f32: every f32 weight is an i8 times the scale of its output channel.
inline constexpr llvm::StringLiteral kWeightScalesAttribute = "nn.weight_scales";

/// An integer: within each tap of each output channel, every run of this many input channels is one
/// multiplier times integers of four bits. It speaks of i8 weights, or of the i8 behind scaled
/// ones.
inline constexpr llvm::StringLiteral kWeightGroupAttribute = "nn.weight_group";

}  // namespace quench::nn
