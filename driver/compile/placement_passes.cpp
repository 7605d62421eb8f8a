#include "driver/compile/placement_passes.h"

#include "driver/compile/placement.h"
#include "targets/assign.h"
#include "targets/outline.h"

namespace quench::driver {
namespace {

using FunctionPass = mlir::OperationPass<mlir::func::FuncOp>;

/// Calls `Derived::apply(function, placement)`.
template <class Derived>
class PlacementPass : public mlir::PassWrapper<Derived, FunctionPass> {
 public:
  explicit PlacementPass(const Placement* placement) : placement_(placement) {}
  PlacementPass(const PlacementPass& other)
      : mlir::PassWrapper<Derived, FunctionPass>(other), placement_(other.placement_) {}

  void runOnOperation() override {
    if (const Status outcome = openAndApply(); !outcome.ok()) {
      mlir::emitError(mlir::UnknownLoc::get(&this->getContext()), outcome.error().message());
      this->signalPassFailure();
    }
  }

 private:
  Status openAndApply() {
    const auto& self = static_cast<const Derived&>(*this);
    if (placement_) {
      return self.apply(this->getOperation(), *placement_);
    }
    QUENCH_ASSIGN(const Placement named, openPlacement({{names_.begin(), names_.end()}}));
    return self.apply(this->getOperation(), named);
  }

  const Placement* placement_;
  mlir::Pass::ListOption<std::string> names_{*this, "targets", llvm::cl::desc("As for --target")};
};

class AssignTargetsPass : public PlacementPass<AssignTargetsPass> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AssignTargetsPass)

  explicit AssignTargetsPass(const Placement* placement = nullptr,
                             Precision precision = Precision::int8)
      : PlacementPass(placement) {
    precision_ = text(precision);
  }
  AssignTargetsPass(const AssignTargetsPass& other) : PlacementPass(other) {}

  llvm::StringRef getArgument() const override { return "nn-assign-targets"; }
  llvm::StringRef getDescription() const override {
    return "Give each op that a target would take in integers the nn.constraints of that target";
  }

  Status apply(mlir::func::FuncOp function, const Placement& placement) const {
    QUENCH_ASSIGN(const auto precision, parseEnum<Precision>(precision_.getValue()));
    return targets::assignTargets(function, placement.targets, precision);
  }

 private:
  Option<std::string> precision_{*this, "precision",
                                 llvm::cl::desc("For the ops that have no nn.precision")};
};

class PartitionPass : public PlacementPass<PartitionPass> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PartitionPass)

  explicit PartitionPass(const Placement* placement = nullptr) : PlacementPass(placement) {}

  llvm::StringRef getArgument() const override { return "nn-partition"; }
  llvm::StringRef getDescription() const override {
    return "Gather the ops that targets take into regions, and have their plugins compile those";
  }

  static Status apply(mlir::func::FuncOp function, const Placement& placement) {
    return targets::outlineRegions(function, placement.targets, placement.isRequired);
  }
};

}  // namespace

std::unique_ptr<mlir::Pass> createAssignTargetsPass(const Placement& placement,
                                                    Precision precision) {
  return std::make_unique<AssignTargetsPass>(&placement, precision);
}

std::unique_ptr<mlir::Pass> createPartitionPass(const Placement& placement) {
  return std::make_unique<PartitionPass>(&placement);
}

void registerPlacementPasses() {
  mlir::PassRegistration<AssignTargetsPass>();
  mlir::PassRegistration<PartitionPass>();
}

}  // namespace quench::driver
