// Equalization: gives each channel of an activation a scale of its own, mostly at no cost at run
// time.
//
// A tensor has one scale, so a channel with small values uses few of the 256 steps. The op that
// writes it can multiply it up, and the ops that read it can divide their weights to match. That
// moves some of the error into those weights, so a model of both errors decides how far to go.
// After a curved activation it does cost time, and is done only where it removes much of the noise.
#pragma once

#include "quantization/sample_runner.h"

namespace quench::quantization {

/// Changes no result for values within the range that the samples give each channel.
Status equalize(mlir::func::FuncOp function, SampleRunner& runner);

}  // namespace quench::quantization
