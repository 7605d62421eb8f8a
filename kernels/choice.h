// Chooses the kernel for an op, from its attributes and types alone.
#pragma once

#include "kernels/kernel.h"
#include "ops/kernel_hint.h"

namespace quench::kernels {

/// Takes any op of a valid graph, and falls back on the reference where no tuned kernel fits. The
/// graph and the microkernels must outlive the kernel.
std::unique_ptr<Kernel> prepare(const ops::Graph& graph, const ops::Node& node,
                                const Microkernels& microkernels, ops::KernelHint hint = {});

}  // namespace quench::kernels
