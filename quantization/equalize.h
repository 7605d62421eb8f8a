// Equalization: gives each channel of an activation a scale of its own, mostly at no cost at run
// time.
//
// A tensor has one scale, so a channel with small values uses few of the 256 steps. The op that
// writes it can multiply it up, and the ops that read it can divide their weights to match. That
// moves some of the error into those weights, so a model of both errors decides how far to go.
// After a curved activation it does cost time, because the activation must then be in float.
#pragma once

#include "quantization/draft.h"

namespace quench::quantization {

/// Which curved activations equalization may take out of their tables.
enum class FloatActivations : uint8_t { none, worthwhile, all };

/// Tensors that can be equalized only if all of some activations are in float. The numbers are
/// those of the model's Numbering.
struct CostlyFamily {
  std::vector<size_t> activations;
  std::vector<size_t> tensors;
  /// The noise of those tensors with tables, over that without.
  double noiseRatio = 1;
};

/// Sets the factors, and the precision of the activations that they need in float. No result
/// changes for values within the range that the samples give each channel.
std::vector<CostlyFamily> equalize(Draft& draft, FloatActivations floatActivations);

/// The strengths that equalization and smoothing try: a channel's factor is the room that it has to
/// the power 0, 1/4, 1/2, 3/4 or 1.
inline constexpr int kStrengths = 5;
float factorFor(float room, int strength);

/// How many standard deviations unseen data may take a channel beyond the samples' extremes.
float overshootFor(size_t samples);

}  // namespace quench::quantization
