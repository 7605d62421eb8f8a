// What the ONNX library knows about its operators. It registers them on first use, so commands
// that import nothing do not pay for it. The functions here throw.
#pragma once

#include <string>

#include "frontend/value.h"

namespace onnx {
class AttributeProto;
class FunctionProto;
class NodeProto;
class OpSchema;
}  // namespace onnx

namespace quench::frontend {

inline constexpr int64_t kOldestOpset = 6;
int64_t newestOpset();

/// Null if the default domain has no such op at that opset.
const onnx::OpSchema* findSchema(const std::string& op, int64_t opset);

/// Checks the number of inputs and outputs, the attributes, and the inputs' element types.
void checkAgainstSchema(const onnx::OpSchema& schema, const onnx::NodeProto& node,
                        const Values& inputs);

/// Null if the attribute has no default.
const onnx::AttributeProto* defaultAttribute(const onnx::OpSchema& schema, const std::string& name);
/// Empty if there is no such input.
std::string formalInputName(const onnx::OpSchema& schema, size_t index);
/// Whether the schema gives an output the element type of one of these inputs that is f16.
bool isHalfOutput(const onnx::OpSchema& schema, size_t index, const Values& inputs);

/// The function that defines the op for this node, with the defaults of its attributes.
onnx::FunctionProto functionBody(const onnx::OpSchema& schema, const onnx::NodeProto& node,
                                 int64_t opset, const Values& inputs);

}  // namespace quench::frontend
