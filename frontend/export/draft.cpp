#include "frontend/export/draft.h"

#include "frontend/refusal.h"
#include "kernels/reference/reference.h"

namespace quench::frontend::exporting {

TensorId Draft::newTensor(std::string name) {
  tensors.push_back({std::move(name)});
  return tensors.size() - 1;
}

TensorId Draft::constant(ops::Tensor value) {
  tensors.push_back({"", std::move(value)});
  return tensors.size() - 1;
}

TensorId Draft::integers(llvm::ArrayRef<int64_t> values) {
  return constant(ops::Tensor::of({std::ssize(values)}, values.vec()));
}

TensorId Draft::scalar(double value, ops::ElementType element) {
  return constant(applyTo(ops::Tensor::of<double>({}, {value}), ops::Cast{element}, element, {}));
}

Draft::Node& Draft::addNode(std::string_view type, llvm::ArrayRef<TensorId> inputs,
                            llvm::ArrayRef<Attribute> attributes, size_t outputCount) {
  Node node{std::string(type), origin, inputs.vec(), {}, attributes.vec()};
  std::generate_n(std::back_inserter(node.outputs), outputCount, [&] { return newTensor(); });
  return graph.nodes.emplace_back(std::move(node));
}

ops::Tensor applyTo(const ops::TensorView& input, const ops::Op& op, ops::ElementType element,
                    const ops::Extents& shape) {
  ops::Tensor result(element, shape);
  const ops::MutableTensorView output = result.mutableView();
  orRefuse(kernels::reference::run(op, {&input, 1}, {&output, 1}));
  return result;
}

}  // namespace quench::frontend::exporting
