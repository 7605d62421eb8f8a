// Looks up i8 in a table of 256 bytes.
#pragma once

#include "kernels/portable/vectors.h"
#include "kernels/vector/elementwise.h"

namespace quench::kernels::portable {
namespace {

inline void lookUpBytes(const MapCall& call, const MapParameters& parameters) {
  lookUp<int8_t>(call, parameters);
}

}  // namespace
}  // namespace quench::kernels::portable
