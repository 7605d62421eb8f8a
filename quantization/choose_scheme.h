// From statistics and the precisions that are asked for, to a whole scheme.
#pragma once

#include "quantization/equalize.h"
#include "quantization/scheme.h"
#include "quantization/statistics.h"

namespace quench::quantization {

/// Each op gets its `nn.precision` and `nn.method`, or else `precision`, but for
/// `spareSmallLayers`.
std::vector<LayerScheme> requestedLayers(mlir::func::FuncOp function, Precision precision);

struct SchemeOptions {
  RangeChoice rangeChoice;
  Effort effort = Effort::full;
  /// With `worthwhile`, the few layers that are worth it also get int16.
  FloatActivations floatActivations = FloatActivations::worthwhile;
};

struct ChosenScheme {
  Scheme scheme;
  /// Those for which activations were put in float.
  std::vector<CostlyFamily> families;
};

/// It leaves the function as it is.
Result<ChosenScheme> chooseScheme(mlir::func::FuncOp function, const Statistics& statistics,
                                  std::vector<LayerScheme> layers, const SchemeOptions& options);

}  // namespace quench::quantization
