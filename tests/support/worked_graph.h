// Builds a graph on seeded random data, and works out every tensor with the reference kernels.
#pragma once

#include <cmath>
#include <deque>
#include <random>
#include <stdexcept>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/packing.h"
#include "kernels/reference/reference.h"
#include "ops/graph.h"
#include "ops/type_rules.h"

namespace quench::testing {

/// Equal value for value: zeros of either sign match, and so do NaNs.
inline ::testing::AssertionResult sameValues(const ops::TensorView& actual,
                                             const ops::TensorView& expected) {
  if (actual.type() != expected.type()) {
    return ::testing::AssertionFailure() << text(actual.type(), " is not ", expected.type());
  }
  const bool sameBytes = std::ranges::equal(actual.bytes(), expected.bytes());
  for (int64_t index = 0; !sameBytes && index < actual.size(); ++index) {
    const double a = ops::elementAsDouble(actual, index);
    const double b = ops::elementAsDouble(expected, index);
    if (a != b && !(std::isnan(a) && std::isnan(b))) {
      return ::testing::AssertionFailure()
             << text("element ", index, " of ", actual.type(), " is ", a, ", not ", b);
    }
  }
  return ::testing::AssertionSuccess();
}

class WorkedGraph {
 public:
  explicit WorkedGraph(uint32_t seed = 1) : random_(seed) {}

  ops::Graph graph;
  /// Every value's contents, in the plain layout.
  std::deque<ops::Tensor> tensors;
  /// For the ops that are added from now on.
  bool fixedOrder = true;

  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  template <class T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  int32_t zeroPoint() { return oneOf<int32_t>({-128, 127, 0, int32_t(between(-128, 127))}); }

  /// Floats lie in [-magnitude, magnitude]. Other types have random bytes.
  ops::Tensor noise(ops::ElementType element, const ops::Extents& shape, float magnitude = 2) {
    ops::Tensor tensor(element, shape);
    if (element == ops::ElementType::f32) {
      for (float& value : tensor.as<float>()) {
        value = magnitude * (static_cast<float>(random_() % 2000001) * 1e-6F - 1);
      }
    } else {
      for (std::byte& byte : tensor.mutableView().bytes()) {
        byte = static_cast<std::byte>(random_() >> 8);
      }
    }
    return tensor;
  }

  ops::ValueId input(ops::Tensor tensor) {
    const ops::ValueId id = add(std::move(tensor));
    graph.inputs.push_back({text("input", graph.inputs.size()), id});
    return id;
  }
  ops::ValueId input(ops::ElementType element, const ops::Extents& shape) {
    return input(noise(element, shape));
  }
  ops::ValueId constant(ops::Tensor tensor) {
    const ops::ValueId id = add(std::move(tensor));
    graph.values[id].constant = {tensors[id].view().bytes()};
    return id;
  }
  template <class T>
  ops::ValueId scalar(T value) {
    return constant(ops::Tensor::of<T>({}, {value}));
  }
  void output(ops::ValueId id) {
    graph.outputs.push_back({text("output", graph.outputs.size()), id});
  }

  ops::ValueId apply(const ops::Op& op, const std::vector<ops::ValueId>& inputs) {
    const Result<ops::ResultTypes> types = ops::inferTypes(op, graph.typesOf(inputs));
    if (!types.ok()) {
      throw std::invalid_argument(types.error().message());
    }
    const ops::ValueId id = add({types->front().element, ops::extentsOf(types->front().shape)});
    graph.nodes.push_back({text("op", graph.nodes.size()), op, inputs, {id}, fixedOrder});
    std::vector<ops::TensorView> views;
    views.reserve(inputs.size());
    for (const ops::ValueId input : inputs) {
      views.push_back(tensors[input]);
    }
    EXPECT_TRUE(kernels::reference::run(op, views, std::array{tensors[id].mutableView()}).ok());
    return id;
  }

  /// Applies an op with random weights of `shape`, whose results fill the range of their type.
  ops::ValueId applyWeighted(const ops::Op& op, ops::ValueId source, const ops::Extents& shape) {
    const int64_t outputs = shape[0];
    const float spread = std::sqrt(static_cast<float>(ops::elementCount(shape)) / outputs);
    if (!ops::rescaleOf(op)) {
      const ops::ValueId weights = constant(noise(ops::ElementType::f32, shape, 2 / spread));
      return apply(op, {source, weights, constant(noise(ops::ElementType::f32, {outputs}))});
    }
    std::vector<int32_t> bias(outputs);
    std::vector<float> scale(outputs);
    for (int64_t channel = 0; channel < outputs; ++channel) {
      bias[channel] = static_cast<int32_t>(between(-20000, 20000));
      scale[channel] = static_cast<float>(between(20, 100)) * 1e-4F / spread;
    }
    return apply(op, {source, constant(noise(ops::ElementType::i8, shape)),
                      constant(ops::Tensor::of({outputs}, bias)),
                      constant(ops::Tensor::of({outputs}, scale))});
  }

  /// Stores all constant weights as the compiler would.
  void packWeights() {
    for (const ops::Node& node : graph.nodes) {
      if (!ops::hasWeights(node.op) || !graph.values[node.inputs[1]].constant) {
        continue;
      }
      ops::Value& value = graph.values[node.inputs[1]];
      const ops::Tensor& plain = tensors[node.inputs[1]];
      const ops::WeightLayout layout = kernels::preferredLayout(node.op, value.type);
      ops::Tensor& packed = packed_.emplace_back(
          plain.element(), ops::Extents{ops::storedElementCount(layout, plain.shape())});
      ops::convertLayout(plain.element(), plain.shape(), {}, plain.view().bytes(), layout,
                         packed.mutableView().bytes());
      value.constant = {packed.view().bytes(), layout};
    }
  }

 private:
  ops::ValueId add(ops::Tensor tensor) {
    graph.values.push_back({.type = tensor.type()});
    tensors.push_back(std::move(tensor));
    return tensors.size() - 1;
  }

  std::minstd_rand random_;
  std::deque<ops::Tensor> packed_;
};

}  // namespace quench::testing
