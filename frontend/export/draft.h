// An ONNX graph while it is being written. Tensors are numbers until it is complete, and only then
// get names, so that the names of the original model go to the nodes and tensors that deserve them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "llvm/ADT/ArrayRef.h"

#include "ops/op.h"
#include "ops/tensor.h"

namespace quench::frontend::exporting {

/// An index into `Draft::tensors`.
using TensorId = size_t;
/// An optional input that is left out.
inline constexpr TensorId kAbsent = SIZE_MAX;

struct Attribute {
  std::string_view name;
  std::variant<int64_t, float, std::string, std::vector<int64_t>> value;
};

struct Draft {
  struct Graph;

  struct Node {
    std::string type;
    /// The node of the original model that it comes from.
    std::string origin;
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    std::vector<Attribute> attributes;
    /// The attribute `body` of a loop.
    std::shared_ptr<Graph> body;
  };

  struct Port {
    TensorId tensor;
    ops::TensorType type;
  };

  struct Graph {
    std::vector<Port> inputs;
    std::vector<Node> nodes;
    std::vector<Port> outputs;
  };

  struct Tensor {
    /// Its name in the original model. A port gets it, and any other tensor does if it is free.
    std::string name;
    std::optional<ops::Tensor> constant;
  };

  /// The first whose pools in ceil mode have the core op's size. An op that came later raises it.
  int64_t opset = 22;
  std::vector<Tensor> tensors;
  Graph graph;
  /// For the nodes that are added from now on.
  std::string origin;

  TensorId newTensor(std::string name = "");
  TensorId constant(ops::Tensor value);
  TensorId integers(llvm::ArrayRef<int64_t> values);
  /// Converts as a cast does, which saturates.
  TensorId scalar(double value, ops::ElementType element);

  /// The reference lasts until the next node is added.
  Node& addNode(std::string_view type, llvm::ArrayRef<TensorId> inputs,
                llvm::ArrayRef<Attribute> attributes, size_t outputCount);
  TensorId add(std::string_view type, llvm::ArrayRef<TensorId> inputs,
               llvm::ArrayRef<Attribute> attributes = {}) {
    return addNode(type, inputs, attributes, 1).outputs[0];
  }
};

inline std::vector<int64_t> listOf(std::span<const int64_t> values) {
  return {values.begin(), values.end()};
}

/// Evaluates an op of one operand, given the type of its result.
ops::Tensor applyTo(const ops::TensorView& input, const ops::Op& op, ops::ElementType element,
                    const ops::Extents& shape);

}  // namespace quench::frontend::exporting
