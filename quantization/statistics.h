// All that the quantizer needs to know of the samples, gathered in one pass over them. Any scheme
// can be chosen from it, and the statistics of several sets of samples add up.
#pragma once

#include <optional>
#include <vector>

#include "quantization/channel_statistics.h"
#include "quantization/input_moments.h"
#include "quantization/numbering.h"
#include "quantization/sample_runner.h"
#include "quantization/scheme.h"

namespace quench::quantization {

struct Statistics {
  size_t samples = 0;
  /// By the model's Numbering, for the tensors and the ops with weights that need them.
  std::vector<std::optional<ChannelStatistics>> tensors;
  std::vector<std::optional<InputMoments>> moments;

  /// With room for what this effort needs, and nothing seen yet.
  static Statistics forModel(mlir::func::FuncOp function, Effort effort, size_t samples);
  /// It fails at the first infinity or NaN that these precisions would have quantized.
  static Result<Statistics> gather(mlir::func::FuncOp function, std::span<const LayerScheme> layers,
                                   SampleRunner& runner, Effort effort);

  /// The two are for the same model and effort.
  void merge(Statistics other);
};

/// The fill of such a pad is often as low as -inf. The pools share its scale and show every value
/// that matters, so what lies below those may saturate.
bool onlyPadsMaxPools(mlir::Value value);

/// The error for a tensor that has to be quantized, and has held infinity or NaN.
Error notFinite(mlir::Value value);

}  // namespace quench::quantization
