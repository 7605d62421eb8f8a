// The ways in which tensors may share a buffer, which artifact/program.h lists.
#pragma once

#include "artifact/program.h"

namespace quench::artifact {

/// A tensor with numbers for its extents, where it lies.
struct Placed {
  Placement at;
  ops::ElementType element = ops::ElementType::f32;
  ops::Extents shape;
};

/// Whether every element that a reshape or a slice would copy lies in its place already.
bool isViewOf(const ops::Op& op, const Placed& input, const Placed& result);
/// The same for the operand of a concat that goes to `start` along its axis.
bool isPartOf(const ops::Concat& op, int64_t start, const Placed& part, const Placed& result);

/// Checks that no op writes over what runs with it, other than in those ways. All else in the
/// program must be valid.
Status validateSharing(const Program& program);

}  // namespace quench::artifact
