// The passes that need targets, nn-assign-targets and nn-partition.
#pragma once

#include <memory>
#include <vector>

#include "mlir/Pass/Pass.h"

#include "quantization/precision.h"
#include "targets/target.h"

namespace quench::driver {

struct Placement {
  /// In order of preference, and without the CPU.
  std::vector<targets::Target> targets;
  bool isRequired = false;
};

/// The placement must outlive these two.
std::unique_ptr<mlir::Pass> createAssignTargetsPass(const Placement& placement,
                                                    quantization::Precision precision);
std::unique_ptr<mlir::Pass> createPartitionPass(const Placement& placement);

/// For quench-opt, where each pass opens the targets in its option `targets`.
void registerPlacementPasses();

}  // namespace quench::driver
