#include "runtime/views.h"

namespace quench::runtime {
namespace {

using artifact::Placement;
using kernels::Operand;

/// Whether `part` is the box of `whole` that begins `start` elements into it and takes every
/// `steps`-th element along each axis.
bool isBoxOf(const Operand& whole, const Placement& wholeAt, int64_t start, const ops::Ints& steps,
             const Operand& part, const Placement& partAt) {
  if (part.size() == 0) {
    return true;
  }
  const ops::Ints wholeStrides = whole.strides();
  const ops::Ints partStrides = part.strides();
  for (size_t axis = 0; axis < part.shape.size(); ++axis) {
    if (part.shape[axis] > 1 && partStrides[axis] != wholeStrides[axis] * steps[axis]) {
      return false;
    }
  }
  return partAt.buffer == wholeAt.buffer &&
         partAt.offset == wholeAt.offset + start * whole.elementBytes();
}

}  // namespace

bool isInPlace(const artifact::MemoryPlan& memory, const ops::Node& node,
               kernels::Operands operands) {
  const Operand& input = operands.front();
  const Operand& result = operands.back();
  const Placement& inputAt = memory.placements[node.inputs[0]];
  const Placement& resultAt = memory.placements[node.outputs[0]];
  if (resultAt.isTransient()) {
    return false;
  }
  if (std::holds_alternative<ops::Reshape>(node.op)) {
    const bool sameRows = input.columns() == result.columns() && input.pitch == result.pitch;
    return inputAt.buffer == resultAt.buffer && inputAt.offset == resultAt.offset &&
           (sameRows || (input.isDense() && result.isDense()));
  }
  if (const auto* slice = std::get_if<ops::Slice>(&node.op)) {
    const ops::Ints strides = input.strides();
    int64_t start = 0;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      start += slice->starts[axis].value() * strides[axis];
    }
    return isBoxOf(input, inputAt, start, slice->steps, result, resultAt);
  }
  if (const auto* concat = std::get_if<ops::Concat>(&node.op)) {
    const ops::Ints steps(result.shape.size(), 1);
    int64_t start = 0;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const Placement& partAt = memory.placements[node.inputs[index]];
      if (!isBoxOf(result, resultAt, start, steps, operands[index], partAt)) {
        return false;
      }
      start += operands[index].shape[concat->axis] * result.strides()[concat->axis];
    }
    return true;
  }
  return false;
}

}  // namespace quench::runtime
