// The few layers that get more bits than the model as a whole, because that buys much accuracy for
// little time or size.
#pragma once

#include "quantization/draft.h"

namespace quench::quantization {

/// Each layer adds about as much noise whatever its size, so the smallest keep 8 bits for their
/// weights where four are asked for. Together they hold at most 3% of those weights.
void spareSmallLayers(mlir::func::FuncOp function, std::span<LayerScheme> layers);

/// The numbers of the int8 ops that are worth int16, once the draft's channels are mapped. They are
/// at most a seventh of the convolutions, and of the linear layers.
std::vector<size_t> findLayersToWiden(Draft& draft);

}  // namespace quench::quantization
