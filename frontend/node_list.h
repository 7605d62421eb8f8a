// The nodes of an ONNX model by name, for what must speak of them after they have been folded away.
#pragma once

#include <string>
#include <vector>

#include "frontend/onnx_model.h"

namespace quench::frontend {

struct ListedNode {
  /// As locations have it.
  std::string name;
  std::string opType;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// Those of the main graph.
std::vector<ListedNode> listNodes(OnnxModel& model);

}  // namespace quench::frontend
