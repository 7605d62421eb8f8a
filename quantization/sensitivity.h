// Measures how much each rounding by itself disturbs the outputs. Small errors add up in power, so
// these figures predict the outputs' noise for any mix of precisions.
#pragma once

#include <functional>

#include "ir/dialect.h"
#include "quantization/scheme.h"

namespace quench::quantization {

/// The rounding of one tensor to 8 bits, or of one op's weights. The numbers are the Numbering's.
struct NoiseSource {
  /// Absent for weights.
  std::optional<size_t> tensor;
  /// The ops that compute on the rounded values.
  std::vector<size_t> readers;
  /// For each output, its noise power over its signal power.
  std::vector<double> noise;
};

class Probe {
 public:
  virtual ~Probe() = default;

  /// Comes first. The function is the reference, and will be measured this many times.
  virtual Status start(mlir::func::FuncOp function, size_t trials) = 0;
  /// Gives NoiseSource::noise for the function as it is now.
  virtual Result<std::vector<double>> measure(mlir::func::FuncOp function) = 0;
};

/// The function is a copy of the float model to spare, since its channels get mapped.
Result<std::vector<NoiseSource>> measureSensitivity(mlir::func::FuncOp function,
                                                    const Scheme& scheme, Probe& probe);

}  // namespace quench::quantization
