// Turns an ONNX model into the nn dialect.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontend/onnx_model.h"
#include "ir/dialect.h"

namespace quench::frontend {

struct ImportOptions {
  /// The full shape of every input that is not in `constants`.
  std::map<std::string, ops::Shape> shapes;
  /// Inputs with fixed values.
  std::map<std::string, ops::Tensor> constants;
  /// The tensors to compute, or nothing for the model's own outputs.
  std::vector<std::string> outputs;
  /// The most passes that a run may need of a loop whose end is known only then.
  std::optional<int64_t> maxPasses;
  /// Hears of each path through the model that cannot work, so that a run which takes it fails.
  std::function<void(std::string_view)> warn;
};

/// Gives a verified module with one function, `main`. It takes the model so that each weight can be
/// freed as soon as it is in the IR. The error has a line for each thing that is wrong.
Result<mlir::OwningOpRef<mlir::ModuleOp>> importModel(mlir::MLIRContext& context, OnnxModel model,
                                                      const ImportOptions& options);

}  // namespace quench::frontend
