// Roughly what an op costs at each precision, in the time of one int8 multiply-add. It serves to
// rank the quantizer's choices, and so is the same on every machine.
#pragma once

#include "ir/dialect.h"
#include "quantization/precision.h"

namespace quench::quantization {

double costOf(mlir::Operation* op, Precision precision);

}  // namespace quench::quantization
