// How the quantizer sees a model at work. The driver supplies the data and the engine.
#pragma once

#include <functional>

#include "ir/dialect.h"

namespace quench::quantization {

/// Sees one value of the function on one sample. An error ends the run.
using ValueObserver = std::function<Status(mlir::Value, const ops::TensorView&)>;

class SampleRunner {
 public:
  virtual ~SampleRunner() = default;

  virtual size_t sampleCount() const = 0;
  /// Runs the function in fixed order on every sample, showing its arguments and its ops' results.
  /// `task` names the work for a progress report.
  virtual Status run(mlir::func::FuncOp function, std::string_view task,
                     const ValueObserver& observer) = 0;
};

}  // namespace quench::quantization
