#include "tests/runtime/programs.h"

#include "artifact/fusion.h"
#include "tests/support/outcomes.h"

namespace quench::testing {

using artifact::Home;
using ops::ValueId;

void PlannedGraph::share(ValueId view, ValueId owner, int64_t first, bool reshapes) {
  sharing_[view] = {owner, first, reshapes};
}

void PlannedGraph::fuseLast(uint32_t count) {
  const auto first = static_cast<uint32_t>(graph.nodes.size() - count);
  groups_.push_back({first, count});
}

artifact::Placement PlannedGraph::place(ValueId id, const std::vector<uint32_t>& buffers) const {
  const ops::TensorType& type = graph.typeOf(id);
  const auto found = sharing_.find(id);
  if (found == sharing_.end()) {
    return {buffers[id], 0, artifact::rowLength(type)};
  }
  const auto& [owner, first, reshapes] = found->second;
  const artifact::Placement whole = place(owner, buffers);
  return {whole.buffer, whole.offset + first * ops::byteWidth(type.element),
          reshapes ? artifact::rowLength(type) : whole.pitch};
}

artifact::Program PlannedGraph::program() const {
  artifact::Program program{
      .graph = graph, .groups = groups_, .targets = targets, .regions = regions};
  artifact::MemoryPlan& memory = program.memory;
  std::vector<uint32_t> buffers(graph.values.size());
  const std::vector<bool> isTransient = artifact::findTransients(program);
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].constant || sharing_.contains(id) || isTransient[id]) {
      buffers[id] = isTransient[id] ? artifact::kNoBuffer : 0;
      continue;
    }
    artifact::Buffer buffer{Home::arena, memory.arenaBytes, graph.typeOf(id).byteSize()};
    for (const Home home : {Home::input, Home::output}) {
      const std::vector<ops::Port>& ports = home == Home::input ? graph.inputs : graph.outputs;
      if (const auto port = std::ranges::find(ports, id, &ops::Port::value); port != ports.end()) {
        buffer = {home, port - ports.begin(), buffer.size};
      }
    }
    memory.arenaBytes +=
        buffer.home == Home::arena ? roundUp(buffer.size, artifact::kAlignment) : 0;
    buffers[id] = memory.buffers.size();
    memory.buffers.push_back(buffer);
  }
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    memory.placements.push_back(place(id, buffers));
  }
  EXPECT_THAT(artifact::validate(program), Succeeds());
  return program;
}

std::shared_ptr<const runtime::Model> PlannedGraph::model() const {
  return *runtime::Model::createPortable(program());
}

void PlannedGraph::expectSessionAgrees(runtime::Session& session,
                                       runtime::Observer* observer) const {
  std::vector<ops::TensorView> inputs(graph.inputs.size());
  std::ranges::transform(graph.inputs, inputs.begin(),
                         [&](const ops::Port& port) { return tensors[port.value].view(); });
  std::deque<ops::Tensor> results;
  std::vector<ops::MutableTensorView> outputs(graph.outputs.size());
  std::ranges::transform(graph.outputs, outputs.begin(), [&](const ops::Port& port) {
    const ops::Tensor& expected = tensors[port.value];
    return results.emplace_back(expected.element(), expected.shape()).mutableView();
  });
  ASSERT_THAT(session.run(inputs, outputs, observer), Succeeds());
  for (size_t index = 0; index < results.size(); ++index) {
    EXPECT_TRUE(sameValues(results[index], tensors[graph.outputs[index].value]));
  }
}

Network::Network(ops::ElementType element) {
  const bool isInteger = element == ops::ElementType::i8;
  const auto rescale = [&](const ops::Rescale& value) {
    return isInteger ? std::optional(value) : std::nullopt;
  };
  const ops::Window same{{1, 1}, {1, 1}, {1, 1}, {1, 1}};
  const ValueId flat = input(element, {3, 48 * 48});
  const ValueId planes = apply(ops::Reshape{{1, 3, 48, 48}}, {flat});
  share(planes, flat, 0, true);
  const ValueId image = apply(ops::Transpose{{0, 2, 3, 1}}, {planes});

  ValueId left = applyWeighted(ops::Conv{same, 1, rescale({{-5}})}, image, {20, 3, 3, 3});
  left = apply(ops::Unary{ops::UnaryKind::clamp, 0, 100}, {left});
  fuseLast(2);
  ValueId right = applyWeighted(ops::Conv{same, 20, rescale({{7}})}, left, {20, 3, 3, 1});
  right = isInteger ? apply(ops::Lookup{}, {right, constant(noise(element, {256}))})
                    : apply(ops::Unary{ops::UnaryKind::hard_swish}, {right});
  right = apply(ops::Binary{ops::BinaryKind::add, rescale({{1, 2}, {0.5F, 0.7F}})}, {left, right});
  // No tuned kernel takes this one, so the group runs as two steps.
  right = apply(ops::Unary{ops::UnaryKind::sign}, {right});
  fuseLast(4);

  const ValueId joined = apply(ops::Concat{3}, {left, right});
  share(left, joined);
  share(right, joined, 20);
  const ValueId middle = apply(ops::Slice{{0, 0, 0, 10}, {1, 1, 1, 1}, {1, 48, 48, 24}}, {joined});
  share(middle, joined, 10);
  const ValueId pooled = apply(ops::Pool{ops::PoolKind::max, {3, 3}, same}, {middle});
  // Only one operand of this concat is in place.
  output(apply(ops::Concat{3}, {image, pooled}));
  share(pooled, graph.outputs[0].value, 3);
  output(apply(ops::Reduce{ops::ReduceKind::mean, {1, 2}, rescale({{0}, {1}})}, {middle}));
  packWeights();
}

}  // namespace quench::testing
