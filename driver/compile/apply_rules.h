// Finds the ops that rules match, and marks them.
#pragma once

#include "driver/formats/rules.h"
#include "frontend/node_list.h"
#include "ir/dialect.h"

namespace quench::driver {

/// Writes the requests of quantization/requests.h and ir/placement.h on optimized IR. With the
/// model's `nodes`, rules can also name the weights and inner tensors that the IR has forgotten.
Status applyRules(const Rules& rules, mlir::func::FuncOp function,
                  std::span<const frontend::ListedNode> nodes);

}  // namespace quench::driver
