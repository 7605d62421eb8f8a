#include "frontend/model_context.h"

#include "frontend/builder.h"

namespace quench::frontend {

ModelContext::ModelContext(Builder& builder, OnnxModel& model)
    : builder(builder), weights(model.path()) {
  builder.allowConstantsFor(model.fileBytes());
  for (const onnx::FunctionProto& function : model.proto().functions()) {
    functions[{canonicalDomain(function.domain()), function.name(), function.overload()}] =
        &function;
  }
}

Value ModelContext::constantOf(const onnx::TensorProto& tensor) {
  Value& value = constants[&tensor];
  if (!value) {
    ops::Tensor elements = orRefuse(weights.read(tensor));
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
      builder.allowConstantsFor(elements.view().byteSize());
    }
    value = builder.constant(std::move(elements));
  }
  return value;
}

Value ModelContext::constantOf(const onnx::SparseTensorProto& tensor) {
  Value& value = constants[&tensor];
  if (!value) {
    value = builder.constant(orRefuse(weights.read(tensor)));
  }
  return value;
}

Growth ModelContext::growth() const { return {nodesInlined, static_cast<int64_t>(builder.mark())}; }

void ModelContext::expect(Growth more) {
  enforce(checkGrowth(
      {saturatingAdd(growth().nodes, more.nodes), saturatingAdd(growth().tensors, more.tensors)}));
}

void ModelContext::addNodes(int64_t count) {
  expect({.nodes = count});
  nodesInlined += count;
}

void ModelContext::enforce(const Status& limit) {
  hasBrokenLimit = hasBrokenLimit || !limit.ok();
  orRefuse(limit);
}

bool ModelContext::isPastLimit() const { return hasBrokenLimit || builder.isFull(); }

}  // namespace quench::frontend
