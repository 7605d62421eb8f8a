// If, Loop and Scan, where the path through them is known at compile time. The branch that is taken
// and each pass through a body are imported in line.
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

constexpr int64_t kMaxPasses = 4096;

Values importIf(const Node& node) {
  return node.inlineGraph(node.knownInteger(0) != 0 ? "then_branch" : "else_branch", {});
}

/// Carries a body's state from one pass to the next, and collects its other outputs.
class Unrolling {
 public:
  Unrolling(const Node& node, Values state) : node_(node), state_(std::move(state)) {}

  const Values& state() const { return state_; }
  int64_t passes() const { return std::ssize(collected_); }

  /// The body takes the state between `before` and `after`, and gives the next state first.
  void pass(Values before, const Values& after) {
    require(passes() < kMaxPasses, "it runs more than ", kMaxPasses,
            " times, which is too many to unroll");
    before.insert(before.end(), state_.begin(), state_.end());
    before.insert(before.end(), after.begin(), after.end());
    const Values results = node_.inlineGraph("body", before);
    require(results.size() >= state_.size(), "the body has too few outputs");
    std::copy_n(results.begin(), state_.size(), state_.begin());
    collected_.emplace_back(results.begin() + std::ssize(state_), results.end());
  }

  /// Each output that is not state, with the passes along a new first axis. There must be a pass.
  Values stacked() const {
    Values outputs;
    for (size_t index = 0; index < collected_.front().size(); ++index) {
      Values parts;
      for (const Values& results : collected_) {
        parts.push_back(results[index]);
      }
      outputs.push_back(stack(parts, 0));
    }
    return outputs;
  }

 private:
  const Node& node_;
  Values state_;
  std::vector<Values> collected_;
};

Values importLoop(const Node& node) {
  require(node.inputs().size() >= 2, "'M' and 'cond' must be listed, even if empty");
  const int64_t limit = node.optionalInput(0) ? node.knownInteger(0) : INT64_MAX;
  const bool isConditional = static_cast<bool>(node.optionalInput(1));
  const bool enters = limit > 0 && (!isConditional || node.knownInteger(1) != 0);
  const auto counter = [&](int64_t pass) { return reshape(integers(node.builder(), {pass}), {}); };

  // The condition is the first of the states.
  Values initial(node.inputs().begin() + 1, node.inputs().end());
  initial[0] = isConditional ? initial[0] : cast(counter(1), ElementType::boolean);
  Unrolling loop(node, initial);
  const auto goesOn = [&] {
    const Value condition = loop.state()[0];
    require(!isConditional || condition.scalar(),
            "the body's condition is known only at run time, so the loop cannot be unrolled");
    return !isConditional || condition.scalar() != 0;
  };
  // A loop that is never entered still takes one pass, to learn the shapes of its outputs.
  do {
    loop.pass({counter(loop.passes())}, {});
  } while (enters && loop.passes() < limit && goesOn());

  const Values& state = enters ? loop.state() : initial;
  Values outputs(state.begin() + 1, state.end());
  for (const Value output : loop.stacked()) {
    outputs.push_back(enters ? output : slice(output, 0, 0, 0));
  }
  return outputs;
}

/// An attribute of Scan that has an entry for each scanned input or output, which defaults to 0.
int64_t entryOf(const Node& node, std::string_view name, size_t index) {
  const Integers list = node.integers(name, Integers());
  require(list.empty() || index < list.size(), "'", name, "' has too few entries");
  return list.empty() ? 0 : list[index];
}

Values scan(const Node& node, const Values& inputs) {
  const int64_t count = node.integer("num_scan_inputs");
  require(count >= 1 && count <= std::ssize(inputs), "'num_scan_inputs' is ", count,
          ", but there are ", inputs.size(), " inputs");
  Values sequences(inputs.end() - count, inputs.end());
  for (size_t index = 0; index < sequences.size(); ++index) {
    Value& sequence = sequences[index];
    sequence = moveAxis(sequence, entryOf(node, "scan_input_axes", index), 0);
    if (entryOf(node, node.opset() < 9 ? "directions" : "scan_input_directions", index) != 0) {
      sequence = reverse(sequence, 0);
    }
    require(sequence.extent(0) > 0 && sequence.dim(0) == sequences[0].dim(0),
            "the scanned inputs must have one length, above zero");
  }
  Unrolling loop(node, Values(inputs.begin(), inputs.end() - count));
  while (loop.passes() < sequences[0].extent(0)) {
    Values elements;
    for (const Value sequence : sequences) {
      elements.push_back(entry(sequence, 0, loop.passes()));
    }
    loop.pass({}, elements);
  }
  Values outputs = loop.state();
  for (const Value output : loop.stacked()) {
    const size_t index = outputs.size() - loop.state().size();
    const bool reversed = entryOf(node, "scan_output_directions", index) != 0;
    outputs.push_back(moveAxis(reversed ? reverse(output, 0) : output, 0,
                               entryOf(node, "scan_output_axes", index)));
  }
  return outputs;
}

/// At opset 8, every input and output has a batch axis in front.
Values importScan(const Node& node) {
  const size_t first = node.opset() < 9 ? 1 : 0;
  Values inputs;
  for (size_t index = first; index < node.inputs().size(); ++index) {
    inputs.push_back(node.input(index));
  }
  if (first == 0) {
    return scan(node, inputs);
  }
  require(!node.optionalInput(0), "'sequence_lens' is not supported");
  std::vector<Values> batches(node.outputCount());
  for (int64_t batch = 0; batch < node.input(1).extent(0); ++batch) {
    Values sample;
    for (const Value input : inputs) {
      sample.push_back(entry(input, 0, batch));
    }
    const Values results = scan(node, sample);
    require(results.size() == batches.size(), "the body has ", results.size(),
            " outputs, expected ", batches.size());
    for (size_t index = 0; index < results.size(); ++index) {
      batches[index].push_back(results[index]);
    }
  }
  Values outputs;
  for (const Values& parts : batches) {
    outputs.push_back(stack(parts, 0));
  }
  return outputs;
}

}  // namespace

Operators controlFlowOperators() {
  return {
      {"If", importIf, "Constant `cond`", Halves::kept},
      {"Loop", importLoop, "Constant `M` and conditions; unrolled, to 4,096 passes at most",
       Halves::kept},
      {"Scan", importScan, "Unrolled, to 4,096 passes at most", Halves::kept},
  };
}

}  // namespace quench::frontend
