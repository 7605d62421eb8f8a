// Memory for the transient tensors that have to exist after all: because fusion is off, or because
// no kernel takes a whole fused group or band.
#pragma once

#include <map>
#include <vector>

#include "artifact/program.h"

namespace quench::runtime {

class Spill {
 public:
  /// The program must outlive this.
  explicit Spill(const artifact::Program& program);

  /// Whether a result needs an address, if the ops from its own up to `end` run as one.
  bool outlives(ops::ValueId result, uint32_t end) const {
    return !program_.memory.placements[result].isTransient() || lastReaders_[result] >= end;
  }
  /// Makes room for the results of ops that run as one, if they need it. Ops come in their order.
  void add(uint32_t first, uint32_t end);

  int64_t bytes() const { return bytes_; }
  /// Null for a tensor that needs none.
  std::byte* addressOf(ops::ValueId id, std::byte* memory) const;

 private:
  void place(ops::ValueId id);

  const artifact::Program& program_;
  /// By value.
  std::vector<uint32_t> lastReaders_;
  std::map<ops::ValueId, int64_t> offsets_;
  /// By offset.
  std::map<int64_t, ops::ValueId> live_;
  int64_t bytes_ = 0;
};

}  // namespace quench::runtime
