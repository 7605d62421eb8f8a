// Turns the nn dialect back into an ONNX model.
#pragma once

#include <string>

#include "ir/dialect.h"

namespace quench::frontend {

struct ExportOptions {
  /// The file that holds the weights if they are external, relative to the model's folder.
  std::string dataFile;
  /// Otherwise the weights are external only if the model would be too large for one file.
  bool externalData = false;
  std::string producerVersion;
};

struct ExportedModel {
  std::string model;
  /// The contents of `dataFile`, or nothing if the model needs none.
  std::string data;
};

/// The function must not have integer ops with a rescale yet. An op that ONNX cannot express is
/// refused by its node's name.
Result<ExportedModel> exportModel(mlir::func::FuncOp function, const ExportOptions& options);

}  // namespace quench::frontend
