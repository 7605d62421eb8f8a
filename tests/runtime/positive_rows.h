// A program with a size from its input, a size from its data, and a branch.
#pragma once

#include "artifact/program.h"
#include "ops/type_rules.h"

namespace quench::testing {

/// Takes (x: f32 [length], negates: boolean). Gives a row for each positive element of `x`, which
/// holds that element twice, negated if `negates` is set. Each tensor has a buffer of its own.
class PositiveRows {
 public:
  static constexpr int64_t kMostRows = 6;
  /// The indices of some ops.
  static constexpr uint8_t kMeasure = 2;
  static constexpr uint8_t kSlice = 3;
  static constexpr uint8_t kNegate = 5;

  artifact::Program program;

  PositiveRows() {
    using ops::ElementType;
    const ops::Dim length(ops::Symbol{"length", {0, kMostRows}});
    const ops::Dim count(ops::Symbol{"count", {0, kMostRows}});
    ops::Graph& graph = program.graph;
    const ops::ValueId x = add({ElementType::f32, {length}}, artifact::Home::input, 0);
    const ops::ValueId negates = add({ElementType::boolean, {}}, artifact::Home::input, 1);
    const ops::ValueId zero = add({ElementType::f32, {1}});
    graph.values[zero].constant = {std::as_bytes(std::span(&kZero, 1))};
    graph.inputs = {{"x", x}, {"negates", negates}};

    const ops::ValueId found =
        apply(ops::Find{}, {apply(ops::Compare{ops::CompareKind::less}, {zero, x})});
    apply(ops::Measure{{count}}, {found + 1});
    const ops::ValueId kept =
        apply(ops::Gather{}, {x, apply(ops::Slice{{0}, {1}, {count}}, {found})});
    const ops::ValueId chosen = apply(
        ops::Choose{{count}}, {negates, apply(ops::Unary{ops::UnaryKind::neg}, {kept}), kept});
    const ops::ValueId rows =
        apply(ops::Broadcast{{count, 2}}, {apply(ops::Reshape{{count, 1}}, {chosen})});
    program.memory.buffers[rows].home = artifact::Home::output;
    program.memory.buffers[rows].location = 0;
    graph.outputs = {{"rows", rows}};
  }

 private:
  static constexpr float kZero = 0;

  ops::ValueId add(const ops::TensorType& type, artifact::Home home = artifact::Home::arena,
                   int64_t port = 0) {
    artifact::MemoryPlan& memory = program.memory;
    const ops::ValueId id = program.graph.values.size();
    program.graph.values.push_back({.type = type});
    memory.placements.push_back({id, 0, artifact::rowLength(type)});
    memory.buffers.push_back(
        {home, home == artifact::Home::arena ? memory.arenaBytes : port, type.byteSize()});
    memory.arenaBytes += roundUp(type.byteSize(), artifact::kAlignment);
    return id;
  }

  /// Gives the first result. Any others follow it.
  ops::ValueId apply(const ops::Op& op, const std::vector<ops::ValueId>& inputs) {
    ops::Node node{ops::kindOf(op), op, inputs};
    const ops::ResultTypes types = *ops::inferTypes(op, program.graph.typesOf(inputs));
    for (const ops::TensorType& type : types) {
      node.outputs.push_back(add(type));
    }
    return program.graph.nodes.emplace_back(node).outputs[0];
  }
};

}  // namespace quench::testing
