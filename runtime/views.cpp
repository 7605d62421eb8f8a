#include "runtime/views.h"

#include "artifact/sharing.h"

namespace quench::runtime {

bool isInPlace(const artifact::MemoryPlan& memory, const ops::Node& node,
               kernels::Operands operands) {
  const auto placed = [&](ops::ValueId id, const kernels::Operand& operand) {
    const artifact::Placement& at = memory.placements[id];
    return artifact::Placed{{at.buffer, at.offset, operand.pitch}, operand.element, operand.shape};
  };
  const artifact::Placed result = placed(node.outputs.back(), operands.back());
  const auto* concat = std::get_if<ops::Concat>(&node.op);
  if (!concat) {
    return artifact::isViewOf(node.op, placed(node.inputs[0], operands[0]), result);
  }
  int64_t start = 0;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    if (!artifact::isPartOf(*concat, start, placed(node.inputs[index], operands[index]), result)) {
      return false;
    }
    start += operands[index].shape[concat->axis];
  }
  return true;
}

}  // namespace quench::runtime
