// Computing only the rows that a slice keeps. A classifier that reads one token of a transformer
// then runs most of its last block on that token alone.
#pragma once

#include "mlir/IR/PatternMatch.h"

namespace quench::transforms {

/// The part of nn-simplify-layers that moves slices ahead of the ops that take each row by itself.
void addSliceHoistingPatterns(mlir::RewritePatternSet& patterns);

}  // namespace quench::transforms
