#include "ops/branches.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "ops/symbols.h"

namespace quench::ops {
namespace {

using Branch = Branches::Branch;
/// The innermost branch that holds every use seen so far.
using Need = std::optional<uint32_t>;

/// As deep as import lets subgraphs nest. An op below this runs with the branch above it.
constexpr int kMaxDepth = 64;

/// The tree of branches, as it grows from the outputs backwards. A parent precedes its children.
class Tree {
 public:
  explicit Tree(const Graph& graph) : definitions_(graph.values.size(), -1) {
    for (int64_t index = 0; index < std::ssize(graph.nodes); ++index) {
      for (const ValueId result : graph.nodes[index].outputs) {
        definitions_[result] = index;
      }
    }
  }

  uint32_t child(uint32_t parent, ValueId condition, bool side) {
    if (depths_[parent] == kMaxDepth) {
      return parent;
    }
    const auto [entry, added] = children_.try_emplace({parent, condition, side}, branches_.size());
    if (added) {
      branches_.push_back({parent, condition, side});
      depths_.push_back(depths_[parent] + 1);
      decisions_.push_back(std::max(decisions_[parent], definitions_[condition]));
    }
    return entry->second;
  }

  /// Moves `need` up to the nearest branch that also holds `use`.
  void widen(Need& need, Need use) const {
    while (need && use && need != use) {
      Need& later = need > use ? need : use;
      later = branches_[*later].parent;
    }
    need = need ? need : use;
  }

  /// The nearest branch whose conditions are all known before `node` runs.
  uint32_t decidedBefore(uint32_t branch, int64_t node) const {
    while (decisions_[branch] >= node) {
      branch = branches_[branch].parent;
    }
    return branch;
  }

  std::vector<Branch> take() { return std::move(branches_); }

 private:
  /// By value: the op that computes it, or -1.
  std::vector<int64_t> definitions_;
  std::map<std::tuple<uint32_t, ValueId, bool>, uint32_t> children_;
  // By branch. A decision is the last op that computes a condition on the way to it.
  std::vector<Branch> branches_{Branch{}};
  std::vector<int> depths_{0};
  std::vector<int64_t> decisions_{-1};
};

bool isChoice(const Node& node) { return std::holds_alternative<Choose>(node.op); }

}  // namespace

Branches::Branches(const Graph& graph) : branches_(1), branchOf_(graph.nodes.size()) {
  if (std::ranges::none_of(graph.nodes, isChoice)) {
    return;
  }
  Tree tree(graph);
  std::vector<Need> values(graph.values.size());
  std::map<std::string, Need> symbols;
  for (const Port& output : graph.outputs) {
    values[output.value] = 0;
  }
  for (int64_t index = std::ssize(graph.nodes) - 1; index >= 0; --index) {
    const Node& node = graph.nodes[index];
    Need need;
    for (const ValueId result : node.outputs) {
      tree.widen(need, values[result]);
    }
    if (const std::optional<Symbol> measured = symbolDefinedBy(node.op)) {
      tree.widen(need, symbols[measured->name]);
    }
    const uint32_t branch = branchOf_[index] = tree.decidedBefore(need.value_or(0), index);
    for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
      const bool isOptional = isChoice(node) && operand > 0;
      tree.widen(values[node.inputs[operand]],
                 isOptional ? tree.child(branch, node.inputs[0], operand == 1) : branch);
    }
    for (const Symbol& symbol : symbolsOf(graph, node)) {
      tree.widen(symbols[symbol.name], branch);
    }
  }
  branches_ = tree.take();
}

}  // namespace quench::ops
