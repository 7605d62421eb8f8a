// Random parts of an ONNX model, and random values to put there.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "onnx/onnx_pb.h"

namespace quench::testing {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  /// From 0 to `count - 1`.
  int below(size_t count) { return static_cast<int>(random_() % count); }
  bool oneIn(size_t count) { return below(count) == 0; }
  /// The list must not be empty.
  auto& among(auto&& list) { return list[below(std::size(list))]; }

  /// Mostly small or near the old value, and sometimes at the edge of a type or a limit.
  int64_t integer(int64_t old);
  float real(float old);

 private:
  std::minstd_rand random_;
};

/// What a model holds, in its subgraphs and functions too.
struct ModelParts {
  explicit ModelParts(onnx::ModelProto& model);

  std::vector<onnx::GraphProto*> graphs;
  std::vector<onnx::NodeProto*> nodes;
  std::vector<onnx::AttributeProto*> attributes;
  std::vector<onnx::TensorProto*> tensors;
  /// Of tensors, with the empty one.
  std::vector<std::string> names{""};

 private:
  void add(onnx::GraphProto& graph);
  void add(onnx::NodeProto& node);
};

/// Gives the tensor as many elements as its type and shape need, if those are few. Old bytes stay.
void fitData(onnx::TensorProto& tensor);
/// Changes one element, or all of them.
void changeElements(onnx::TensorProto& tensor, Dice& dice);
void changeValue(onnx::AttributeProto& attribute, Dice& dice);

/// Changes, adds or removes an entry.
void changeList(auto& list, Dice& dice, auto change) {
  if (list.empty() || dice.oneIn(6)) {
    const auto added = change(list.empty() ? 1 : dice.among(list));
    list.Add(added);
  } else if (dice.oneIn(6)) {
    list.erase(list.begin() + dice.below(list.size()));
  } else {
    auto& entry = dice.among(list);
    entry = change(entry);
  }
}

}  // namespace quench::testing
