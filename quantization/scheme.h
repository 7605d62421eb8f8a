// Every decision of the quantizer for one model. Applying a scheme needs no data.
#pragma once

#include <optional>
#include <vector>

#include "quantization/precision.h"
#include "quantization/range.h"
#include "quantization/weights.h"

namespace quench::quantization {

struct LayerScheme {
  /// An op without weights has at best this precision, and stays in float if its neighbours do.
  Precision precision = Precision::int8;
  /// Whether a rule gave the precision, which the quantizer then leaves as it is.
  bool isPinned = false;
  /// What a rule asks for the ranges of the op's inputs.
  std::optional<RangeChoice> rangeChoice;
  /// Fitted to the samples. Without them, or if the precision has another number of bits, weights
  /// are rounded to nearest.
  std::optional<QuantizedWeights> weights;
};

struct TensorScheme {
  /// Equalization's factors, which hold for the tensor itself: see channel_classes.h.
  ChannelMap equalization;
  /// Smoothing's factors and shifts, which hold for the ops with weights that read it. A tensor has
  /// at most one of the two maps.
  ChannelMap smoothing;
  /// After those: the values that 8 bits cover, and those that 16 bits do.
  std::optional<Range> range;
  std::optional<Range> wideRange;

  const ChannelMap& map() const { return smoothing.isIdentity() ? equalization : smoothing; }
};

/// Both lists follow the model's Numbering.
struct Scheme {
  std::vector<LayerScheme> layers;
  std::vector<TensorScheme> tensors;
};

}  // namespace quench::quantization
