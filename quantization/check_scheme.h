// Checks a scheme that has been through a file, where anyone may have edited it.
#pragma once

#include "ir/dialect.h"
#include "quantization/scheme.h"

namespace quench::quantization {

/// Refuses maps of channels that would change what the model computes.
Status checkMaps(mlir::func::FuncOp function, const Scheme& scheme);
/// Refuses a scheme that lacks a range which its precisions need.
Status checkRanges(mlir::func::FuncOp function, const Scheme& scheme);

}  // namespace quench::quantization
