// RNN, GRU and LSTM. The product with the input is a linear op over all steps at once, so that only
// the loop itself is left for the recurrent op.
#include <cmath>

#include "llvm/ADT/StringRef.h"

#include "frontend/operators/indexing.h"
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

using ops::CellKind;
using ops::UnaryKind;

/// Reads the activations of each direction in turn. Each takes as many parameters as it has from
/// the front of `activation_alpha` and `activation_beta`.
class ActivationList {
 public:
  explicit ActivationList(const Node& node)
      : names_(node.has("activations") ? node.strings("activations") : std::vector<std::string>()),
        alphas_(node.reals("activation_alpha")),
        betas_(node.reals("activation_beta")) {}

  ops::Unary next(UnaryKind fallback) {
    if (names_.empty()) {
      return {fallback};
    }
    require(nextName_ < names_.size(), "'activations' has too few entries");
    const std::string& name = names_[nextName_++];
    const auto is = [&](llvm::StringRef known) { return known.equals_insensitive(name); };
    if (is("Sigmoid") || is("Tanh") || is("Softplus")) {
      return {*parseEnum<UnaryKind>(llvm::StringRef(name).lower())};
    }
    if (is("Relu")) {
      return {UnaryKind::clamp, 0, INFINITY};
    }
    if (is("LeakyRelu")) {
      return {UnaryKind::leaky_relu, take(alphas_, 0.01F)};
    }
    if (is("Elu")) {
      return {UnaryKind::elu, take(alphas_, 1)};
    }
    require(is("HardSigmoid"), "the activation '", name, "' is not supported");
    return {UnaryKind::hard_sigmoid, take(alphas_, 0.2F), take(betas_, 0.5F)};
  }

 private:
  static float take(std::vector<float>& list, float fallback) {
    if (list.empty()) {
      return fallback;
    }
    const float first = list.front();
    list.erase(list.begin());
    return first;
  }

  std::vector<std::string> names_;
  size_t nextName_ = 0;
  std::vector<float> alphas_;
  std::vector<float> betas_;
};

ops::Recurrent cellOf(const Node& node, CellKind kind, ActivationList& activations) {
  const ops::Unary gate =
      kind == CellKind::rnn ? ops::Unary{UnaryKind::sigmoid} : activations.next(UnaryKind::sigmoid);
  const ops::Unary candidate = activations.next(UnaryKind::tanh);
  const ops::Unary output =
      kind == CellKind::lstm ? activations.next(UnaryKind::tanh) : ops::Unary{UnaryKind::tanh};
  return {.kind = kind,
          .gate = gate.kind,
          .candidate = candidate.kind,
          .output = output.kind,
          .alphas = {gate.alpha, candidate.alpha, output.alpha},
          .betas = {gate.beta, candidate.beta, output.beta},
          .clip = node.real("clip", 0),
          .linearBeforeReset = node.flag("linear_before_reset"),
          .coupled = node.flag("input_forget")};
}

/// The positions of the inputs, which the three ops share.
enum Input : uint8_t {
  x,
  weights,
  recurrence,
  biases,
  lengths,
  first_hidden,
  first_cell,
  peepholes
};

/// Runs one direction over [steps, batch, features], and gives the states of every step.
Values runCell(const Node& node, const ops::Recurrent& op, Value sequence, int64_t direction) {
  const auto own = [&](Input index) { return entry(node.input(index), 0, direction); };
  const Dim units = node.input(recurrence).dim(-1);
  const Dim gates = units * op.gateCount();
  require(units == node.integer("hidden_size", units.bounds().high),
          "'hidden_size' does not match 'R', of shape ", node.input(recurrence).shape());
  const auto state = [&](Input index) {
    return node.optionalInput(index)
               ? entry(node.input(index), node.flag("layout") ? 1 : 0, direction)
               : filled(sequence, 0, {sequence.dim(1), units});
  };
  const Value bias = node.optionalInput(biases) ? reshape(own(biases), {2, gates})
                                                : filled(sequence, 0, {2, gates});
  Values operands{emit(ops::Linear{}, {sequence, own(weights), entry(bias, 0, 0)}), own(recurrence),
                  entry(bias, 0, 1), state(first_hidden)};
  if (op.kind == CellKind::lstm) {
    operands.push_back(state(first_cell));
    if (node.optionalInput(peepholes)) {
      operands.push_back(own(peepholes));
    }
  }
  return emitAll(op, operands);
}

/// Where each sequence of a batch ends. Beyond that, outputs are zero.
class Ends {
 public:
  Ends(Value counts, const Dim& steps) {
    const auto isFull = [&](const Dim& count) { return count == steps; };
    if (counts && !(counts.contents() && std::ranges::all_of(*counts.contents(), isFull))) {
      counts_ = flatten(cast(counts, ElementType::i64));
    }
  }

  Value reversed(Value states) const {
    return counts_ ? reverseSequences(states, counts_) : reverse(states, 0);
  }
  Value masked(Value states) const {
    return counts_ ? select(less(positionsAlong(states, 0), unsqueeze(counts_, {1})), states, 0)
                   : states;
  }
  Value last(Value states) const {
    return counts_ ? gatherSteps(masked(states), counts_ - 1) : entry(states, 0, states.dim(0) - 1);
  }

 private:
  /// Empty if every sequence has all the steps.
  Value counts_;
};

template <CellKind Kind>
Values importRecurrent(const Node& node) {
  require(node.input(x).rank() == 3, "'X' must have rank 3, not ", node.input(x).shape());
  const bool batchFirst = node.flag("layout");
  const Value sequence = batchFirst ? transpose(node.input(x), {1, 0, 2}) : node.input(x);
  const Ends ends(node.optionalInput(lengths), sequence.dim(0));
  const std::string order = node.oneOf("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = order == "bidirectional" ? 2 : 1;
  require(node.input(weights).dim(0) == directions, "'W' has shape ", node.input(weights).shape(),
          ", but the direction is ", order);

  ActivationList activations(node);
  Values everyStep;
  Values lastHidden;
  Values lastCell;
  for (int64_t direction = 0; direction < directions; ++direction) {
    const auto inOrder = [&](Value steps) {
      return order == "reverse" || direction == 1 ? ends.reversed(steps) : steps;
    };
    const Values states =
        runCell(node, cellOf(node, Kind, activations), inOrder(sequence), direction);
    everyStep.push_back(inOrder(ends.masked(states.front())));
    lastHidden.push_back(ends.last(states.front()));
    lastCell.push_back(ends.last(states.back()));
  }
  const int64_t batchAxis = batchFirst ? 0 : 2;
  const int64_t directionAxis = batchFirst ? 1 : 0;
  return {moveAxis(stack(everyStep, 1), 2, batchAxis), stack(lastHidden, directionAxis),
          stack(lastCell, directionAxis)};
}

}  // namespace

Operators recurrentOperators() {
  constexpr std::string_view kActivations =
      "Any activation but Affine, ScaledTanh, Softsign and ThresholdedRelu";
  return {
      {"GRU", importRecurrent<CellKind::gru>, kActivations},
      {"LSTM", importRecurrent<CellKind::lstm>, kActivations},
      {"RNN", importRecurrent<CellKind::rnn>, kActivations},
  };
}

}  // namespace quench::frontend
