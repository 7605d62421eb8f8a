#include "frontend/schemas.h"

#include "onnx/defs/schema.h"

#include "data/onnx_tensor.h"

namespace quench::frontend {
namespace {

using Parameter = onnx::OpSchema::FormalParameter;

/// The last parameter of a list may be variadic.
const Parameter& parameterAt(const std::vector<Parameter>& parameters, size_t index) {
  require(!parameters.empty(), "the op takes no inputs");
  return parameters[std::min(index, parameters.size() - 1)];
}

onnx::TypeProto typeProto(Value value) {
  onnx::TypeProto type;
  if (value) {
    type.mutable_tensor_type()->set_elem_type(data::onnxType(value.element()));
    onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
    for (const Dim& dim : value.shape()) {
      dim.isConstant() ? shape.add_dim()->set_dim_value(dim.value())
                       : shape.add_dim()->set_dim_param(toString(dim));
    }
  }
  return type;
}

void checkElementTypes(const onnx::OpSchema& schema, const Values& inputs) {
  std::map<std::string, ElementType> bound;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (!inputs[index]) {
      continue;
    }
    const Parameter& parameter = parameterAt(schema.inputs(), index);
    const ElementType element = inputs[index].element();
    require(
        parameter.GetTypes().contains(onnx::Utils::DataTypeUtils::ToType(typeProto(inputs[index]))),
        "ONNX does not allow '", parameter.GetName(), "' to be ", element);
    const ElementType expected = bound.try_emplace(parameter.GetTypeStr(), element).first->second;
    require(element == expected || !parameter.GetIsHomogeneous(), "'", parameter.GetName(), "' is ",
            element, ", but must be ", expected, " like the input before it");
  }
}

}  // namespace

int64_t newestOpset() {
  return onnx::OpSchemaRegistry::DomainToVersionRange::Instance()
      .Map()
      .at(onnx::ONNX_DOMAIN)
      .second;
}

const onnx::OpSchema* findSchema(const std::string& op, int64_t opset) {
  return onnx::OpSchemaRegistry::Schema(op,
                                        static_cast<int>(std::clamp<int64_t>(opset, 0, INT_MAX)));
}

void checkAgainstSchema(const onnx::OpSchema& schema, const onnx::NodeProto& node,
                        const Values& inputs) {
  // Verify refuses a deprecated op outright, but exporters went on writing them.
  if (!schema.Deprecated()) {
    schema.Verify(node);
  }
  checkElementTypes(schema, inputs);
}

const onnx::AttributeProto* defaultAttribute(const onnx::OpSchema& schema,
                                             const std::string& name) {
  const auto found = schema.attributes().find(name);
  return found != schema.attributes().end() && found->second.default_value.has_type()
             ? &found->second.default_value
             : nullptr;
}

std::string formalInputName(const onnx::OpSchema& schema, size_t index) {
  return index < schema.inputs().size() ? schema.inputs()[index].GetName() : "";
}

bool isHalfOutput(const onnx::OpSchema& schema, size_t index, const Values& inputs) {
  const std::string& type = parameterAt(schema.outputs(), index).GetTypeStr();
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input] && parameterAt(schema.inputs(), input).GetTypeStr() == type) {
      return inputs[input].element() == ElementType::f16;
    }
  }
  return false;
}

onnx::FunctionProto functionBody(const onnx::OpSchema& schema, const onnx::NodeProto& node,
                                 int64_t opset, const Values& inputs) {
  // A body may be written for a later opset than the one that brought the op.
  const bool dependsOnNode = schema.HasContextDependentFunction();
  const std::vector<int> versions = dependsOnNode
                                        ? schema.context_dependent_function_opset_versions()
                                        : schema.function_opset_versions();
  require(!versions.empty(), "ONNX defines no function for this op at opset ", opset);
  const auto later = std::ranges::upper_bound(versions, opset);
  const int version = later == versions.begin() ? *later : *std::prev(later);

  onnx::FunctionProto function;
  if (dependsOnNode) {
    std::vector<onnx::TypeProto> types;
    std::ranges::transform(inputs, std::back_inserter(types), typeProto);
    require(schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(node, types),
                                                 function, version),
            "ONNX's definition of the op does not take these attributes and inputs");
  } else {
    function = *schema.GetFunction(version);
  }
  for (const auto& [name, attribute] : schema.attributes()) {
    if (attribute.default_value.has_type()) {
      *function.add_attribute_proto() = attribute.default_value;
    }
  }
  return function;
}

}  // namespace quench::frontend
