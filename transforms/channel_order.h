// Channel shuffles, depth-to-space and space-to-depth reorder channels one element at a time. A
// convolution on either side can do that part for nothing, with its weights in another order. What
// is left moves whole runs of channels, or nothing at all.
#pragma once

#include "transforms/passes.h"

namespace quench::transforms {

void addChannelOrderPatterns(mlir::RewritePatternSet& patterns);

}  // namespace quench::transforms
