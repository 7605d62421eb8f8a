// What is asked of a layer: its precision, and how the ranges of its inputs are chosen. Options,
// rules and the search for a budget write these attributes, and the quantizer reads them.
#pragma once

#include <optional>

#include "ir/dialect.h"
#include "ir/weight_storage.h"
#include "quantization/precision.h"
#include "quantization/range.h"

namespace quench::quantization {

using nn::kWeightGroupAttribute;

/// As in `nn.precision = "int16"`.
std::optional<Precision> precisionOf(mlir::Operation* op);
void setPrecision(mlir::Operation* op, Precision precision);

/// As in `nn.method = "percentile", nn.percentile = 99.9`. It applies to the op's inputs.
std::optional<RangeChoice> rangeChoiceOf(mlir::Operation* op);
void setRangeChoice(mlir::Operation* op, const RangeChoice& choice);

void clearRequests(mlir::Operation* op);

}  // namespace quench::quantization
