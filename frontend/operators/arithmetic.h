// What arithmetic and logic share.
#pragma once

#include "frontend/node.h"

namespace quench::frontend {

/// Before opset 7, `axis` may line the right operand up with axes other than the last ones.
Value rightOperand(const Node& node);

}  // namespace quench::frontend
