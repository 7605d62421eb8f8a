// The part of a comparison that takes runs of its own: the layers' own errors, and their blame.
#pragma once

#include "driver/compare/comparison.h"
#include "driver/compare/layer_pairs.h"

namespace quench::driver {

struct LayerAnalysis {
  std::shared_ptr<const runtime::Model> reference;
  std::shared_ptr<const runtime::Model> candidate;
  std::vector<LayerPair> pairs;
  int threads = 1;
  /// The inputs of each sample to analyse.
  std::vector<std::vector<ops::Tensor>> samples;

  /// More for a small model, for which they cost little and say less.
  size_t samplesWanted() const;
  /// Sets `own`, and if asked `blame`, in the layers, of which there is one for each pair.
  Status run(std::span<TensorError> layers, bool blames, Reporter& reporter) const;
};

}  // namespace quench::driver
