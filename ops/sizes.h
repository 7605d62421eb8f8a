// The values of a graph's symbols during a run, and the ops and extents that follow from them.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "ops/graph.h"
#include "ops/tensor.h"

namespace quench::ops {

/// Once it is constructed, only `dependenciesOf` and failures allocate.
class Sizes {
 public:
  /// Some of the graph's symbols.
  using Dependencies = std::vector<uint32_t>;

  /// The graph must be valid, and must outlive this.
  explicit Sizes(const Graph& graph);
  Sizes(const Sizes&) = delete;
  Sizes& operator=(const Sizes&) = delete;

  /// Checks the types of the graph's inputs, and takes the symbols' values from their shapes.
  Status bindInputs(std::span<const TensorView> inputs);
  /// Takes the result of the `measure` with this index, which has just run.
  Status measure(size_t node, int64_t value);

  /// Never above the upper bounds, for which memory is planned.
  Extents extentsOf(ValueId value) const;
  /// Sets `op` to the node's op with numbers for all its attributes, and runs its type rule on the
  /// actual extents. That checks whatever could not be proved for all sizes, so a kernel may rely
  /// on the rule exactly as it does in a static graph.
  Status specialize(const Node& node, Op& op);

  /// The symbols in the attributes, operands and results of these nodes.
  Dependencies dependenciesOf(std::span<const Node> nodes) const;
  /// A clock that starts above zero, and ticks whenever a symbol takes another value.
  uint64_t now() const { return now_; }
  bool changedSince(uint64_t time, const Dependencies& symbols) const;

 private:
  /// A dimension of an input that is a symbol.
  struct Source {
    uint32_t input;
    uint32_t axis;
    uint32_t symbol;
  };

  uint32_t indexOf(const Symbol& symbol) const;
  void set(uint32_t symbol, int64_t value);
  Status checkInput(const Port& port, const TensorView& tensor) const;
  Status checkRule(const Node& node, const Op& op);
  std::string describe(const Dependencies& symbols) const;

  const Graph& graph_;
  // These three run in parallel, sorted by name.
  std::vector<Symbol> symbols_;
  std::vector<SymbolValue> values_;
  std::vector<uint64_t> changes_;
  /// Those of one symbol are neighbours.
  std::vector<Source> sources_;
  /// By the index of a `measure`, its symbol.
  std::map<size_t, uint32_t> measured_;
  uint64_t now_ = 1;
  /// With room for the operands of any op.
  std::vector<TensorType> operands_;
};

}  // namespace quench::ops
