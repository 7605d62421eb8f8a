// A model as a stream of bound tasks, so that a run has nothing left to decide.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/kernel.h"
#include "ops/tensor.h"
#include "runtime/model.h"

namespace quench::runtime {

class Schedule {
 public:
  /// One op, or several fused.
  struct Entry {
    std::unique_ptr<kernels::Task> task;
    /// With no parts if there is nothing to do.
    kernels::Demand demand;
    uint32_t firstOperand = 0;
    uint32_t operandCount = 0;
    uint32_t firstNode = 0;
    uint32_t nodeCount = 0;
  };

  /// The model must outlive the schedule.
  Schedule(const Model& model, bool fuse);

  /// Gives each task its extents and its tiling. Allocates nothing.
  void bind(int threads);
  /// The arena and then the scratch of the most demanding task, as last bound.
  int64_t workspaceBytes() const { return arenaBytes() + scratchBytes_; }
  bool isParallel() const { return parallel_; }

  /// Fixes the addresses of all tensors but those in the caller's inputs and outputs.
  void placeWorkspace(std::byte* workspace);
  void placePorts(std::span<const ops::TensorView> inputs,
                  std::span<const ops::MutableTensorView> outputs);

  std::span<const Entry> entries() const { return entries_; }
  kernels::Operands operandsOf(const Entry& entry) const {
    return std::span(operands_).subspan(entry.firstOperand, entry.operandCount);
  }
  kernels::Call callOf(const Entry& entry, int part) const {
    return {&addresses_[entry.firstOperand], part, scratch_ + part * entry.demand.scratchBytes};
  }

 private:
  /// An operand in the caller's memory, whose address changes from run to run.
  struct PortUse {
    uint32_t operand;
    artifact::Home home;
    int64_t port;
    int64_t offset;
  };

  /// Takes as many of the `available` ops from `first` on as one task can, and gives their count.
  uint32_t addEntry(uint32_t first, uint32_t available);
  void addOperand(ops::ValueId id);
  bool hasWork(const Entry& entry) const;
  int64_t arenaBytes() const;

  const Model& model_;
  std::vector<Entry> entries_;
  // These three run in parallel, through the operands of every entry.
  std::vector<ops::ValueId> values_;
  std::vector<kernels::Operand> operands_;
  std::vector<std::byte*> addresses_;
  std::vector<PortUse> portUses_;
  std::byte* scratch_ = nullptr;
  int64_t scratchBytes_ = 0;
  bool parallel_ = false;
};

}  // namespace quench::runtime
