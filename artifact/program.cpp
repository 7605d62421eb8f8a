#include "artifact/program.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace quench::artifact {
namespace {

// Room for the largest tensor several times over, and far from overflow.
constexpr int64_t kMaxArenaBytes = int64_t{1} << 42;

Status validateBuffer(const Program& program, const Buffer& buffer) {
  if (buffer.home == Home::arena) {
    QUENCH_REQUIRE(buffer.location >= 0 && buffer.size >= 0 &&
                       saturatingAdd(buffer.location, buffer.size) <= program.memory.arenaBytes,
                   "its ", buffer.size, " bytes at ", buffer.location, " are outside the arena of ",
                   program.memory.arenaBytes);
    QUENCH_REQUIRE(buffer.location % kAlignment == 0, "it is not aligned to ", kAlignment,
                   " bytes");
    return {};
  }
  const auto& ports = buffer.home == Home::input ? program.graph.inputs : program.graph.outputs;
  QUENCH_REQUIRE(buffer.location >= 0 && buffer.location < std::ssize(ports), "there is no ",
                 buffer.home, " ", buffer.location);
  const ops::ValueId value = ports[buffer.location].value;
  QUENCH_REQUIRE(buffer.size == program.graph.typeOf(value).byteSize() &&
                     &program.memory.buffers[program.memory.placements[value].buffer] == &buffer,
                 "it is not the memory of ", buffer.home, " ", buffer.location);
  return {};
}

Status validatePlacement(const Program& program, const ops::TensorType& type, Placement placement) {
  QUENCH_REQUIRE(placement.buffer < program.memory.buffers.size(), "there is no buffer ",
                 placement.buffer);
  const int64_t mostPitch = hasFixedRows(type) ? ops::kMaxElements : rowLength(type);
  QUENCH_REQUIRE(placement.pitch >= rowLength(type) && placement.pitch <= mostPitch, "a pitch of ",
                 placement.pitch, " does not suit ", type);
  const Buffer& buffer = program.memory.buffers[placement.buffer];
  QUENCH_REQUIRE(
      placement.offset >= 0 &&
          saturatingAdd(placement.offset, footprint(type, placement.pitch)) <= buffer.size,
      type, " at offset ", placement.offset, " is outside its buffer of ", buffer.size, " bytes");
  QUENCH_REQUIRE(placement.offset % ops::byteWidth(type.element) == 0, "offset ", placement.offset,
                 " is not aligned for ", type.element);
  return {};
}

Status validatePorts(const Program& program, const std::vector<ops::Port>& ports, Home home) {
  for (int64_t index = 0; index < std::ssize(ports); ++index) {
    const ops::Value& value = program.graph.values[ports[index].value];
    const Placement& placement = program.memory.placements[ports[index].value];
    QUENCH_REQUIRE(!value.constant, home, " '", ports[index].name, "' is a constant");
    const Buffer& buffer = program.memory.buffers[placement.buffer];
    QUENCH_REQUIRE(buffer.home == home && buffer.location == index && placement.offset == 0 &&
                       placement.pitch == rowLength(value.type),
                   home, " '", ports[index].name, "' is not dense in a buffer of its own");
  }
  return {};
}

/// The caller's memory is aligned only for its own element type, and inputs are read-only.
Status validateBorrowedMemory(const Program& program, const ops::Node& node) {
  const ops::Graph& graph = program.graph;
  for (const ops::ValueId result : node.outputs) {
    const Placement& placement = program.memory.placements[result];
    const Buffer& buffer = program.memory.buffers[placement.buffer];
    if (buffer.home == Home::output) {
      QUENCH_REQUIRE(graph.typeOf(result).element ==
                         graph.typeOf(graph.outputs[buffer.location].value).element,
                     "it writes another type into output ", buffer.location);
    } else if (buffer.home == Home::input) {
      const ops::ValueId source = node.inputs.empty() ? result : node.inputs[0];
      const Placement& from = program.memory.placements[source];
      QUENCH_REQUIRE(std::holds_alternative<ops::Reshape>(node.op) &&
                         !graph.values[source].constant && from.buffer == placement.buffer &&
                         from.pitch == rowLength(graph.typeOf(source)) && placement.offset == 0 &&
                         placement.pitch == rowLength(graph.typeOf(result)),
                     "it writes into input ", buffer.location);
    }
  }
  return {};
}

Status validateGroups(const Program& program) {
  const ops::Graph& graph = program.graph;
  std::vector<int64_t> readers(graph.values.size());
  for (const ops::Node& node : graph.nodes) {
    for (const ops::ValueId input : node.inputs) {
      ++readers[input];
    }
  }
  for (const ops::Port& output : graph.outputs) {
    ++readers[output.value];
  }
  uint64_t next = 0;
  for (const FusedGroup& group : program.groups) {
    const uint64_t end = uint64_t{group.first} + group.count;
    QUENCH_REQUIRE(group.first >= next && group.count >= 2 && end <= graph.nodes.size(),
                   "the group of ", group.count, " ops from ", group.first, " is out of place");
    for (uint64_t index = group.first + 1; index < end; ++index) {
      const ops::Node& node = graph.nodes[index];
      const ops::ValueId carried = graph.nodes[index - 1].outputs[0];
      QUENCH_REQUIRE(
          ops::isElementwise(node.op) &&
              std::ranges::count(node.inputs, carried) == readers[carried] &&
              readers[carried] > 0 && graph.typeOf(carried) == graph.typeOf(node.outputs[0]) &&
              program.memory.placements[carried] == program.memory.placements[node.outputs[0]],
          "op '", node.name, "' cannot be fused with the op before it");
    }
    next = end;
  }
  return {};
}

/// Sweeps over time, keeping the live buffers ordered by offset.
Status validateOverlap(const Program& program) {
  const std::vector<Buffer>& buffers = program.memory.buffers;
  const std::vector<ops::Interval> lifetimes = bufferLifetimes(program);
  struct Event {
    int64_t time;
    bool starts;
    size_t buffer;
    auto operator<=>(const Event&) const = default;
  };
  std::vector<Event> events;
  for (size_t id = 0; id < buffers.size(); ++id) {
    if (buffers[id].home == Home::arena && buffers[id].size > 0 &&
        lifetimes[id].low <= lifetimes[id].high) {
      events.push_back({lifetimes[id].low, true, id});
      events.push_back({lifetimes[id].high + 1, false, id});
    }
  }
  std::sort(events.begin(), events.end());
  std::map<int64_t, size_t> liveByEnd;
  for (const Event& event : events) {
    const Buffer& buffer = buffers[event.buffer];
    if (!event.starts) {
      liveByEnd.erase(buffer.location + buffer.size);
      continue;
    }
    const auto above = liveByEnd.upper_bound(buffer.location);
    QUENCH_REQUIRE(above == liveByEnd.end() ||
                       buffers[above->second].location >= buffer.location + buffer.size,
                   "buffers ", above->second, " and ", event.buffer,
                   " overlap while both are live");
    liveByEnd.emplace(buffer.location + buffer.size, event.buffer);
  }
  return {};
}

}  // namespace

int64_t rowLength(const ops::TensorType& type) {
  return type.shape.empty() ? 1 : type.shape.back().bounds().high;
}

bool hasFixedRows(const ops::TensorType& type) {
  return type.shape.empty() || type.shape.back().isConstant();
}

int64_t footprint(const ops::TensorType& type, int64_t pitch) {
  const int64_t count = ops::elementCount(ops::extentsOf(type.shape));
  if (count == 0) {
    return 0;
  }
  const int64_t lastRow = saturatingMultiply(count / rowLength(type) - 1, pitch);
  return saturatingMultiply(saturatingAdd(lastRow, rowLength(type)), ops::byteWidth(type.element));
}

std::vector<ops::Interval> bufferLifetimes(const Program& program) {
  const ops::Graph& graph = program.graph;
  std::vector<ops::Interval> steps;
  steps.reserve(graph.nodes.size());
  for (int64_t index = 0; index < std::ssize(graph.nodes); ++index) {
    steps.push_back({index, index});
  }
  for (const FusedGroup& group : program.groups) {
    std::fill_n(steps.begin() + group.first, group.count,
                ops::Interval{group.first, int64_t{group.first} + group.count - 1});
  }
  std::vector<ops::Interval> lifetimes(program.memory.buffers.size(), {kSaturated, -1});
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const auto* values : {&graph.nodes[index].inputs, &graph.nodes[index].outputs}) {
      for (const ops::ValueId value : *values) {
        if (!graph.values[value].constant) {
          ops::Interval& life = lifetimes[program.memory.placements[value].buffer];
          life = {std::min(life.low, steps[index].low), std::max(life.high, steps[index].high)};
        }
      }
    }
  }
  return lifetimes;
}

Status validate(const Program& program) {
  const ops::Graph& graph = program.graph;
  const MemoryPlan& memory = program.memory;
  QUENCH_TRY(ops::validate(graph));
  QUENCH_TRY(validateStates(graph, program.states));
  QUENCH_REQUIRE(memory.arenaBytes >= 0 && memory.arenaBytes <= kMaxArenaBytes, "an arena of ",
                 memory.arenaBytes, " bytes is out of range");
  QUENCH_REQUIRE(memory.placements.size() == graph.values.size(), "there are ",
                 memory.placements.size(), " placements for ", graph.values.size(), " tensors");
  for (size_t id = 0; id < graph.values.size(); ++id) {
    const ops::Value& value = graph.values[id];
    if (!value.constant) {
      QUENCH_TRY(within(validatePlacement(program, value.type, memory.placements[id]), "tensor ",
                        id, " '", value.name, "'"));
    }
  }
  QUENCH_TRY(validatePorts(program, graph.inputs, Home::input));
  QUENCH_TRY(validatePorts(program, graph.outputs, Home::output));
  for (size_t id = 0; id < memory.buffers.size(); ++id) {
    QUENCH_TRY(within(validateBuffer(program, memory.buffers[id]), "buffer ", id));
  }
  for (const ops::Node& node : graph.nodes) {
    QUENCH_TRY(within(validateBorrowedMemory(program, node), "op '", node.name, "'"));
  }
  QUENCH_TRY(validateGroups(program));
  return validateOverlap(program);
}

}  // namespace quench::artifact
