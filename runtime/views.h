// Recognises the ops that the memory plan has made unnecessary.
#pragma once

#include "artifact/program.h"
#include "kernels/kernel.h"

namespace quench::runtime {

/// Whether every element that a reshape, slice or concat would copy lies in its place already.
bool isInPlace(const artifact::MemoryPlan& memory, const ops::Node& node,
               kernels::Operands operands);

}  // namespace quench::runtime
