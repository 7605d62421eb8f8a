#include "simulator/simulator.h"

#include "kernels/reference/reference.h"
#include "ops/type_rules.h"
#include "simulator/float_products.h"

namespace quench::simulator {

Result<std::vector<ops::Tensor>> evaluate(const ops::Op& op,
                                          std::span<const ops::TensorView> operands,
                                          bool fixedOrder) {
  std::vector<ops::TensorType> types;
  std::ranges::transform(operands, std::back_inserter(types), &ops::TensorView::type);
  QUENCH_ASSIGN(const ops::ResultTypes resultTypes, ops::inferTypes(op, types));
  std::vector<ops::Tensor> results;
  std::vector<ops::MutableTensorView> views;
  for (const ops::TensorType& type : resultTypes) {
    views.push_back(results.emplace_back(type.element, ops::extentsOf(type.shape)).mutableView());
  }
  if (fixedOrder || !computeFloatProduct(op, operands, views[0])) {
    QUENCH_TRY(kernels::reference::run(op, operands, views));
  }
  return results;
}

Simulator::Simulator(const ops::Graph& graph)
    : graph_(&graph), unpacked_(graph.values.size()), lastUse_(graph.values.size()) {
  for (size_t id = 0; id < graph.values.size(); ++id) {
    const ops::Value& value = graph.values[id];
    if (value.constant && !value.constant->layout.isPlain()) {
      ops::Tensor& plain = unpacked_[id] = {value.type.element, ops::extentsOf(value.type.shape)};
      ops::convertLayout(plain.element(), plain.shape(), value.constant->layout,
                         value.constant->bytes, {}, plain.mutableView().bytes());
    }
  }
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ops::ValueId input : graph.nodes[index].inputs) {
      lastUse_[input] = index;
    }
  }
  for (const ops::Port& output : graph.outputs) {
    lastUse_[output.value] = graph.nodes.size();
  }
}

Result<std::vector<ops::Tensor>> Simulator::run(std::span<const ops::Tensor> inputs,
                                                const Observer& observer) const {
  const ops::Graph& graph = *graph_;
  QUENCH_REQUIRE(inputs.size() == graph.inputs.size(), "the model has ", graph.inputs.size(),
                 " inputs, but got ", inputs.size());
  std::vector<ops::Tensor> tensors(graph.values.size());
  const auto define = [&](ops::ValueId id, ops::Tensor tensor) {
    tensors[id] = std::move(tensor);
    if (observer) {
      observer(id, tensors[id]);
    }
  };
  const auto viewOf = [&](ops::ValueId id) -> ops::TensorView {
    const ops::Value& value = graph.values[id];
    if (value.constant && value.constant->layout.isPlain()) {
      return {value.type.element, ops::extentsOf(value.type.shape), value.constant->bytes.data()};
    }
    return value.constant ? unpacked_[id] : tensors[id];
  };

  for (size_t index = 0; index < inputs.size(); ++index) {
    const ops::Port& port = graph.inputs[index];
    QUENCH_REQUIRE(inputs[index].type() == graph.typeOf(port.value), "input '", port.name, "' is ",
                   graph.typeOf(port.value), ", but got ", inputs[index].type());
    define(port.value, inputs[index]);
  }
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const ops::Node& node = graph.nodes[index];
    std::vector<ops::TensorView> operands;
    std::ranges::transform(node.inputs, std::back_inserter(operands), viewOf);
    QUENCH_ASSIGN(std::vector<ops::Tensor> results,
                  within(evaluate(node.op, operands, node.fixedOrder), "op '", node.name, "'"));
    for (size_t result = 0; result < results.size(); ++result) {
      define(node.outputs[result], std::move(results[result]));
    }
    for (const ops::ValueId input : node.inputs) {
      if (lastUse_[input] == index) {
        tensors[input] = {};
      }
    }
  }
  std::vector<ops::Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ops::Port& output : graph.outputs) {
    outputs.emplace_back(viewOf(output.value));
  }
  return outputs;
}

}  // namespace quench::simulator
