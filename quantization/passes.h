// The passes that take a float model to integers. passes.td describes them.
#pragma once

#include "mlir/Pass/Pass.h"

#include "ir/dialect.h"

namespace quench::quantization {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "quantization/passes.h.inc"

}  // namespace quench::quantization
