// The number of groups into which an op with weights splits its channels.
#pragma once

#include "ops/op.h"

namespace quench::ops {

inline int64_t groupsOf(const Op& op) {
  if (const auto* conv = std::get_if<Conv>(&op)) {
    return conv->groups;
  }
  const auto* transposed = std::get_if<ConvTranspose>(&op);
  return transposed ? transposed->groups : 1;
}

}  // namespace quench::ops
