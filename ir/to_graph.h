// Converts IR at any stage to the plain graph that executors run and the artifact stores.
#pragma once

#include <vector>

#include "ir/dialect.h"
#include "ops/graph.h"

namespace quench::nn {

struct ConvertedFunction {
  /// Its constants borrow from the IR.
  ops::Graph graph;
  /// What each of the graph's values and nodes comes from.
  std::vector<mlir::Value> values;
  std::vector<mlir::Operation*> nodes;
};

/// The function `@main`, which is the model.
Result<mlir::func::FuncOp> mainFunction(mlir::ModuleOp module);

/// The function must have been verified. A port without `nn.name` is called `input0`, `output1`, ….
Result<ConvertedFunction> toGraph(mlir::func::FuncOp function);

}  // namespace quench::nn
