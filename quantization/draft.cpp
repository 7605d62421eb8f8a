#include "quantization/draft.h"

#include "ir/origin.h"
#include "quantization/float_weights.h"
#include "quantization/scheme_weights.h"

namespace quench::quantization {

Draft::Draft(mlir::func::FuncOp function, const Statistics& statistics,
             std::vector<LayerScheme> layers)
    : function_(function),
      statistics_(statistics),
      numbering_(function),
      classes_(function),
      noiseModels_(numbering_.ops().size()) {
  restart(std::move(layers));
}

void Draft::restart(std::vector<LayerScheme> layers) {
  scheme_ = {std::move(layers), std::vector<TensorScheme>(numbering_.tensors().size())};
}

IntegerPlan Draft::plan() const { return planOf(function_, numbering_, scheme_.layers); }

const ChannelStatistics* Draft::statisticsOf(mlir::Value value) const {
  const std::optional<ChannelStatistics>& entry = statistics_.tensors[numbering_.indexOf(value)];
  return entry && entry->rows() > 0 && entry->isFinite() ? &*entry : nullptr;
}

Error Draft::lacksStatistics(mlir::Value value) const {
  const std::optional<ChannelStatistics>& entry = statistics_.tensors[numbering_.indexOf(value)];
  return entry && !entry->isFinite()
             ? notFinite(value)
             : fail("no calibration sample reaches node '", nn::nodeNameOf(value.getLoc()),
                    "', so its result cannot be quantized; add samples that do");
}

const InputMoments* Draft::momentsOf(mlir::Operation* op) const {
  const std::optional<InputMoments>& entry = statistics_.moments[numbering_.indexOf(op)];
  return entry ? &*entry : nullptr;
}

const NoiseModel* Draft::noiseModelOf(mlir::Operation* op) {
  if (!hasFloatWeights(op) || channelCount(op->getOperand(0)) == 0) {
    return nullptr;
  }
  std::optional<NoiseModel>& model = noiseModels_[numbering_.indexOf(op)];
  if (!model) {
    const ChannelStatistics* input = statisticsOf(op->getOperand(0));
    const ChannelStatistics* result = statisticsOf(op->getResult(0));
    if (input && result) {
      model.emplace(op, *input, *result);
    }
  }
  return model ? &*model : nullptr;
}

Noise Draft::predictNoise(mlir::Value value, const ChannelMap& map) {
  Noise sum;
  for (mlir::Operation* reader : usersInOrder(value)) {
    if (const NoiseModel* model = noiseModelOf(reader)) {
      sum += model->predict(map, layer(reader).precision);
    }
  }
  return sum;
}

}  // namespace quench::quantization
