// A model as plain data: what the IR converts to, the artifact stores, and executors run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ops/op.h"
#include "ops/weight_layout.h"

namespace quench::ops {

/// An index into `Graph::values`.
using ValueId = uint32_t;

/// An integer `q` stands for the real number `(q - zeroPoint) * scale`.
struct Quantization {
  float scale = 1;
  int32_t zeroPoint = 0;

  bool operator==(const Quantization&) const = default;
};

struct Constant {
  /// Borrowed from the IR or the artifact, and aligned for the element type.
  std::span<const std::byte> bytes;
  /// Only the weights of ops that `hasWeights` may have a layout other than the plain one.
  WeightLayout layout;
  /// It has no bytes, because only a device reads it, from a copy of its own.
  bool isStripped = false;
};

struct Value {
  /// The ONNX tensor that this value holds, perhaps with its axes reordered, or `NODE#KIND`. It may
  /// be empty.
  std::string name;
  TensorType type;
  std::optional<Constant> constant;
  /// For people and reports. No op reads it.
  std::optional<Quantization> quantization;
  /// Likewise: the value is its ONNX tensor times these along the last axis, unless there are none.
  std::vector<float> channelFactors;
};

struct Node {
  /// The ONNX node that this op comes from.
  std::string name;
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Float arithmetic must follow docs/arithmetic.md to the letter, because an integer depends on
  /// it. Otherwise executors may reorder sums or use another algorithm.
  bool fixedOrder = false;
};

/// An input or output, under the name that callers use.
struct Port {
  std::string name;
  ValueId value = 0;
};

struct Graph {
  std::vector<Value> values;
  /// In the order in which they run.
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  const TensorType& typeOf(ValueId value) const { return values[value].type; }
  std::vector<TensorType> typesOf(std::span<const ValueId> ids) const;
};

/// Checks indices, limits, constants' sizes, single definition before use, and every op's rule.
Status validate(const Graph& graph);

}  // namespace quench::ops
