#include "artifact/sharing.h"

#include <algorithm>
#include <map>
#include <set>

#include "artifact/fusion.h"
#include "artifact/views.h"

namespace quench::artifact {
namespace {

/// The bytes of a buffer that a tensor may take, as rows of `length` at every `pitch`.
struct Area {
  int64_t begin;
  int64_t end;
  int64_t pitch;
  int64_t length;

  /// Where the rows of `other`, which has the same pitch, start within these.
  int64_t columnOf(const Area& other) const { return floorMod(other.begin - begin, pitch); }

  bool isApartFrom(const Area& other) const {
    return end <= other.begin || other.end <= begin ||
           (pitch == other.pitch && columnOf(other) >= length &&
            columnOf(other) + other.length <= pitch);
  }
  bool contains(const Area& other) const {
    const bool isOneRow = other.end - other.begin == other.length;
    return begin <= other.begin && other.end <= end &&
           (length == pitch ||
            ((pitch == other.pitch || isOneRow) && columnOf(other) + other.length <= length));
  }
};

class Checker {
 public:
  explicit Checker(const Program& program) : program_(program), graph_(program.graph) {}

  /// No result of a band or a region may share memory with the rest of it.
  Status checkStep(ops::Interval step, bool mayShare) const {
    const auto nodes = std::span(graph_.nodes).subspan(step.low, step.high - step.low + 1);
    std::map<uint32_t, std::set<ops::ValueId>> byBuffer;
    for (const ops::Node& node : nodes) {
      for (const auto* ids : {&node.inputs, &node.outputs}) {
        for (const ops::ValueId id : *ids) {
          if (takesRoom(id)) {
            byBuffer[placeOf(id).buffer].insert(id);
          }
        }
      }
    }
    for (const ops::Node& node : nodes) {
      for (const ops::ValueId result : node.outputs) {
        if (!takesRoom(result)) {
          continue;
        }
        const std::set<ops::ValueId> shared =
            mayShare && nodes.size() == 1 ? viewsOf(node) : decltype(shared){};
        for (const ops::ValueId other : byBuffer[placeOf(result).buffer]) {
          QUENCH_REQUIRE(other == result || areaOf(result).isApartFrom(areaOf(other)) ||
                             shared.contains(other) ||
                             (mayShare && &node == &nodes.back() && takesPlaceOf(nodes, other)),
                         "op '", node.name, "' writes over tensor ", other, " '",
                         graph_.values[other].name, "'");
        }
      }
    }
    return {};
  }

 private:
  const Placement& placeOf(ops::ValueId id) const { return program_.memory.placements[id]; }

  bool takesRoom(ops::ValueId id) const {
    return !graph_.values[id].constant && !placeOf(id).isTransient() &&
           graph_.typeOf(id).byteSize() > 0;
  }

  Placed placed(ops::ValueId id) const {
    return {placeOf(id), graph_.typeOf(id).element, ops::extentsOf(graph_.typeOf(id).shape)};
  }

  Area areaOf(ops::ValueId id) const {
    const ops::TensorType& type = graph_.typeOf(id);
    const auto& [buffer, offset, pitch] = placeOf(id);
    const int64_t width = ops::byteWidth(type.element);
    return {offset, offset + footprint(type, pitch), pitch * width, rowLength(type) * width};
  }

  /// Whether the last of the ops is in the exact place of `other`, which only elementwise ops read.
  bool takesPlaceOf(std::span<const ops::Node> nodes, ops::ValueId other) const {
    const ops::ValueId result = nodes.back().outputs[0];
    const ops::Node& head = nodes.front();
    return ops::isElementwise(nodes.back().op) && placeOf(result) == placeOf(other) &&
           graph_.typeOf(result) == graph_.typeOf(other) &&
           (ops::isElementwise(head.op) || std::ranges::count(head.inputs, other) == 0);
  }

  /// In elements, for any sizes.
  ops::Shape stridesOf(ops::ValueId id) const {
    const ops::TensorType& type = graph_.typeOf(id);
    ops::Shape strides(type.rank(), 1);
    for (size_t axis = type.rank(); axis > 1; --axis) {
      const bool isPitch = axis == type.rank() && hasFixedRows(type);
      strides[axis - 2] = isPitch ? placeOf(id).pitch : strides[axis - 1] * type.shape[axis - 1];
    }
    return strides;
  }

  /// Whether a box of `whole` that is in place at the largest sizes is so at all others. If it were
  /// not, a run would copy it over itself.
  bool staysInPlace(ops::ValueId whole, const ops::Shape& starts, const ops::Ints& steps,
                    ops::ValueId part) const {
    const ops::Shape outer = stridesOf(whole);
    const ops::Shape inner = stridesOf(part);
    for (size_t axis = 0; axis < outer.size(); ++axis) {
      const bool hasSteps = graph_.typeOf(part).shape[axis].bounds().high > 1;
      if (!(starts[axis] * outer[axis]).isConstant() ||
          (hasSteps && inner[axis] != outer[axis] * steps[axis])) {
        return false;
      }
    }
    return true;
  }

  /// The operands that the op leaves as they are, although they lie in its result.
  std::set<ops::ValueId> viewsOf(const ops::Node& node) const {
    std::set<ops::ValueId> views;
    const Placed result = placed(node.outputs[0]);
    const auto* concat = std::get_if<ops::Concat>(&node.op);
    if (!concat) {
      const auto* slice = std::get_if<ops::Slice>(&node.op);
      if (!node.inputs.empty() && isViewOf(node.op, placed(node.inputs[0]), result) &&
          (!slice || staysInPlace(node.inputs[0], slice->starts, slice->steps, node.outputs[0]))) {
        views.insert(node.inputs[0]);
      }
      return views;
    }
    ops::Shape starts(result.shape.size(), 0);
    ops::Dim& start = starts[concat->axis];
    for (const ops::ValueId part : node.inputs) {
      if (takesRoom(part) && start.isConstant() &&
          isPartOf(*concat, start.value(), placed(part), result) &&
          staysInPlace(node.outputs[0], starts, ops::Ints(starts.size(), 1), part)) {
        views.insert(part);
      }
      start = start + graph_.typeOf(part).shape[concat->axis];
    }
    // What lies within those is not written either.
    for (const ops::ValueId part : node.inputs) {
      const auto holdsIt = [&](ops::ValueId view) { return areaOf(view).contains(areaOf(part)); };
      if (takesRoom(part) && !views.contains(part) && placeOf(part).buffer == result.at.buffer &&
          std::ranges::any_of(views, holdsIt)) {
        views.insert(part);
      }
    }
    return views;
  }

  const Program& program_;
  const ops::Graph& graph_;
};

}  // namespace

bool isViewOf(const ops::Op& op, const Placed& input, const Placed& result) {
  if (const auto* reshape = std::get_if<ops::Reshape>(&op)) {
    return isViewOf(*reshape, input, result);
  }
  const auto* slice = std::get_if<ops::Slice>(&op);
  return slice && isViewOf(*slice, input, result);
}

Status validateSharing(const Program& program) {
  const Checker checker(program);
  const std::vector<ops::Interval> steps = stepsOf(program);
  auto band = program.bands.begin();
  auto region = program.regions.begin();
  for (size_t index = 0; index < steps.size(); index = steps[index].high + 1) {
    const bool isBand = band != program.bands.end() && band->first == index;
    band += isBand ? 1 : 0;
    const bool isRegion = region != program.regions.end() && region->first == index;
    region += isRegion ? 1 : 0;
    QUENCH_TRY(checker.checkStep(steps[index], !isBand && !isRegion));
  }
  return {};
}

}  // namespace quench::artifact
