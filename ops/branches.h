// Which ops a run may skip.
//
// A graph has no subgraphs. A `choose` needs only the operand that its condition picks, so an op
// whose results reach the outputs only through the other operand does not run. This is derived from
// the data flow, so no rewrite has to keep it up to date and no file can get it wrong.
#pragma once

#include <span>
#include <vector>

#include "ops/graph.h"

namespace quench::ops {

class Branches {
 public:
  /// The ops that run only if those of `parent` do and `condition` is `side`.
  struct Branch {
    uint32_t parent = 0;
    ValueId condition = 0;
    bool side = false;
  };

  /// The graph must be valid.
  explicit Branches(const Graph& graph);

  /// The first is the trunk, which always runs and has no condition.
  std::span<const Branch> all() const { return branches_; }

  /// `isTrue(index)` reads the condition of `all()[index]`. It is asked only about a condition that
  /// has been computed and is still live when the node's turn comes.
  template <class Reader>
  bool isNeeded(size_t node, const Reader& isTrue) const {
    return isTaken(branchOf_[node], isTrue);
  }

 private:
  template <class Reader>
  bool isTaken(uint32_t index, const Reader& isTrue) const {
    const Branch& branch = branches_[index];
    return index == 0 || (isTaken(branch.parent, isTrue) && isTrue(index) == branch.side);
  }

  std::vector<Branch> branches_;
  std::vector<uint32_t> branchOf_;
};

}  // namespace quench::ops
