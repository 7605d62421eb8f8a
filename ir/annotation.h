// What a quantized tensor's integers stand for. No op needs that to compute, but ports and reports
// do. It rides on the tensor's op or argument, as `nn.scale` and `nn.zero_point`.
#pragma once

#include <optional>

#include "ir/dialect.h"
#include "ops/graph.h"

namespace quench::nn {

std::optional<ops::Quantization> annotationOf(mlir::Value value);
/// Gives `integers` back.
mlir::Value annotate(mlir::Value integers, ops::Quantization parameters);
/// Does nothing if `original` has no annotation.
void annotateLike(mlir::Value integers, mlir::Value original);

}  // namespace quench::nn
