// A scheme in the making, with what it is made from. Each step of the quantizer fills in its part,
// and none changes the IR.
#pragma once

#include "quantization/channel_classes.h"
#include "quantization/integer_plan.h"
#include "quantization/noise_model.h"
#include "quantization/scheme.h"
#include "quantization/statistics.h"

namespace quench::quantization {

class Draft {
 public:
  /// The function and the statistics must outlive it.
  Draft(mlir::func::FuncOp function, const Statistics& statistics, std::vector<LayerScheme> layers);

  mlir::func::FuncOp function() const { return function_; }
  const Numbering& numbering() const { return numbering_; }
  const ChannelClasses& classes() const { return classes_; }
  size_t sampleCount() const { return statistics_.samples; }
  /// For the precisions as they are now.
  IntegerPlan plan() const;

  LayerScheme& layer(mlir::Operation* op) { return scheme_.layers[numbering_.indexOf(op)]; }
  TensorScheme& tensor(mlir::Value value) { return scheme_.tensors[numbering_.indexOf(value)]; }
  const Scheme& scheme() const { return scheme_; }
  /// Forgets every choice so far.
  void restart(std::vector<LayerScheme> layers);
  Scheme finish() && { return std::move(scheme_); }

  /// Null unless the value has been seen, and was always finite.
  const ChannelStatistics* statisticsOf(mlir::Value value) const;
  /// Says why a value has none.
  Error lacksStatistics(mlir::Value value) const;
  const InputMoments* momentsOf(mlir::Operation* op) const;
  /// Null unless the op has weights, and its input and result have statistics for each channel.
  const NoiseModel* noiseModelOf(mlir::Operation* op);
  /// What the ops with weights that read `value` would add, at their precisions, after this map.
  Noise predictNoise(mlir::Value value, const ChannelMap& map);

 private:
  mlir::func::FuncOp function_;
  const Statistics& statistics_;
  Numbering numbering_;
  ChannelClasses classes_;
  Scheme scheme_;
  std::vector<std::optional<NoiseModel>> noiseModels_;
};

}  // namespace quench::quantization
