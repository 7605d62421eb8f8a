// The tensors of an ONNX model by name, for checking a name that a user gives.
#pragma once

#include <set>
#include <string_view>

#include "frontend/onnx_model.h"

namespace quench::frontend {

/// Those of the main graph. They refer to the model.
std::set<std::string_view> tensorNames(OnnxModel& model);

}  // namespace quench::frontend
