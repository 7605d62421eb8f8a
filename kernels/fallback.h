// The reference kernels behind the runtime's interface, for whatever no tuned kernel covers.
#pragma once

#include "kernels/kernel.h"

namespace quench::kernels {

/// Takes any op of a valid graph. The graph must outlive the kernel.
std::unique_ptr<Kernel> prepareFallback(const ops::Graph& graph, const ops::Node& node);

}  // namespace quench::kernels
