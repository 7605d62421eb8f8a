// If, Loop and Scan. Branches and each pass through a body are imported in line. Where the path is
// known only at run time, `choose` picks the results, and a run skips what it does not pick.
#include "llvm/ADT/STLExtras.h"

#include "frontend/operators/table.h"
#include "frontend/run_time.h"

namespace quench::frontend {
namespace {

constexpr int64_t kMaxPasses = 4096;

Value asScalar(Value x) { return reshape(x, {}); }
Value number(const Node& node, const Dim& size) {
  return asScalar(integers(node.builder(), {size}));
}
Value truth(const Node& node, bool value) {
  return cast(number(node, value ? 1 : 0), ElementType::boolean);
}
Value negation(Value condition) { return isZero(cast(condition, ElementType::u8)); }

/// Stays a constant if either side settles it.
Value conjunction(Value a, Value b) {
  if (a.scalar() == 0 || b.scalar().value_or(0) != 0) {
    return a;
  }
  return a.scalar() || b.scalar() ? b : both(a, b);
}

Growth growthSince(const Node& node, Growth before) {
  return {node.growth().nodes - before.nodes, node.growth().tensors - before.tensors};
}

Result<Values> tryBranch(const Node& node, std::string_view name) {
  try {
    return node.inlineGraph(name, {});
  } catch (const std::runtime_error& error) {
    return fail(error.what());
  }
}

Values importIf(const Node& node) {
  const Value condition = asScalar(node.input(0));
  if (const std::optional<double> known = condition.scalar()) {
    return node.inlineGraph(known != 0 ? "then_branch" : "else_branch", {});
  }
  const Result<Values> ifTrue = tryBranch(node, "then_branch");
  const Result<Values> ifFalse = tryBranch(node, "else_branch");
  // A model may have a branch for inputs of other shapes than it is being compiled for.
  if (!ifTrue.ok()) {
    require(ifFalse.ok(), ifTrue.error().message());
    node.deferFailure("'then_branch'", ifTrue.error().message());
    return expecting(ops::Expectation::branch_fits, negation(condition), *ifFalse);
  }
  if (!ifFalse.ok()) {
    node.deferFailure("'else_branch'", ifFalse.error().message());
    return expecting(ops::Expectation::branch_fits, condition, *ifTrue);
  }
  require(ifTrue->size() == ifFalse->size(), "the branches have ", ifTrue->size(), " and ",
          ifFalse->size(), " outputs");
  Values results;
  for (const auto& [first, second] : llvm::zip(*ifTrue, *ifFalse)) {
    results.push_back(choose(condition, first, second));
  }
  return results;
}

/// Carries a body's state from one pass to the next, and collects its other outputs.
class Unrolling {
 public:
  Unrolling(const Node& node, Values state) : node_(node), state_(std::move(state)) {}

  const Values& state() const { return state_; }
  int64_t passes() const { return std::ssize(collected_); }

  /// The body takes the state between `before` and `after`, and gives the next state first. A pass
  /// that is not `taken` leaves the state as it is, and collects zeros.
  void pass(Value taken, Values before, const Values& after) {
    checkPasses(passes() + 1);
    const Growth start = node_.growth();
    before.insert(before.end(), state_.begin(), state_.end());
    before.insert(before.end(), after.begin(), after.end());
    const Values results = node_.inlineGraph("body", before);
    require(results.size() >= state_.size(), "the body has too few outputs");
    Values state;
    for (const auto& [previous, next] : llvm::zip_first(state_, results)) {
      state.push_back(choose(taken, next, previous));
    }
    Values collected;
    for (const Value result : llvm::drop_begin(results, state_.size())) {
      collected.push_back(
          taken.scalar() ? result : choose(taken, result, filled(result, 0, result.shape())));
    }
    state_ = std::move(state);
    collected_.push_back(std::move(collected));
    if (passes() == 2) {
      secondPass_ = growthSince(node_, start);
    }
  }

  /// Refuses a loop that will pass a limit with `total` passes, without unrolling it that far. The
  /// second pass stands for the rest, since a first one often does work of its own.
  void expect(int64_t total) const {
    checkPasses(total);
    node_.expect(secondPass_, total - passes());
  }

  /// Each output that is not state, with its first `count` passes along a new first axis. There
  /// must be a pass.
  Values stacked(const Dim& count) const {
    Values outputs;
    for (size_t index = 0; index < collected_.front().size(); ++index) {
      Values parts;
      for (const Values& results : collected_) {
        parts.push_back(results[index]);
      }
      outputs.push_back(slice(stack(parts, 0), 0, 0, count));
    }
    return outputs;
  }

 private:
  static void checkPasses(int64_t count) {
    require(count <= kMaxPasses, "it runs more than ", kMaxPasses,
            " times, which is too many to unroll");
  }

  const Node& node_;
  Values state_;
  std::vector<Values> collected_;
  Growth secondPass_;
};

/// How many passes to unroll of a loop whose end is known only at run time.
int64_t passBound(const Node& node, Value limit) {
  const std::optional<Dims> known = limit.contents();
  const std::optional<int64_t> stated = node.maxPasses();
  require(stated || (known && known->front().bounds().high <= kMaxPasses),
          "the loop's end is known only at run time; state the most passes that it may need with "
          "--max-passes N");
  require(stated <= kMaxPasses, "--max-passes is above the limit of ", kMaxPasses);
  return stated.value_or(kMaxPasses);
}

/// Adds a pass unless it is uncertain and cannot work where an earlier one did, as when the counter
/// has outgrown what it indexes. That is an error only in a run that gets so far.
bool tryPass(const Node& node, Unrolling& loop, Value taken) {
  try {
    loop.pass(taken, {number(node, loop.passes())}, {});
  } catch (const std::runtime_error& error) {
    require(!taken.scalar() && loop.passes() > 0, error.what());
    node.deferFailure(text("pass ", loop.passes() + 1), error.what());
    return false;
  }
  return true;
}

/// The states that the condition, which is state 0, follows from over any number of passes. State
/// `k` is the body's input `k + 1` and its output `k`.
std::vector<int> statesBehindCondition(const Node& node) {
  std::vector<int> states{0};
  for (size_t known = 0; std::exchange(known, states.size()) != states.size();) {
    for (const int input : node.inputsBehind("body", states)) {
      if (input > 0 && !llvm::is_contained(states, input - 1)) {
        states.push_back(input - 1);
      }
    }
  }
  return states;
}

/// Checks the limits for as many passes as a condition that holds now is sure to allow, up to
/// `most`. That takes only the part of the body which the condition depends on.
void expectWhileConditionHolds(const Node& node, const Unrolling& loop, int64_t most) {
  // A condition that held and follows only itself will always hold.
  if (llvm::all_of(node.inputsBehind("body", std::array{0}),
                   [](int input) { return input == 1; })) {
    loop.expect(most);
    return;
  }
  const std::vector<int> states = statesBehindCondition(node);
  Values arguments = loop.state();
  arguments.insert(arguments.begin(), Value());
  for (int64_t pass = loop.passes(); pass < most && arguments[1].scalar().value_or(0) != 0;
       ++pass) {
    loop.expect(pass + 1);
    arguments[0] = number(node, pass);
    const std::optional<Values> results = node.preview("body", arguments, states);
    if (!results) {
      return;
    }
    for (const auto& [state, result] : llvm::zip(states, *results)) {
      arguments[state + 1] = result;
    }
  }
}

/// Refuses a loop that will pass a limit, without unrolling it that far.
void lookAhead(const Node& node, const Unrolling& loop, Value taken, Value limit) {
  const std::optional<Dims> known = limit.contents();
  const ops::Interval counts = known ? known->front().bounds() : ops::Interval{0, kMaxPasses};
  if (!taken.scalar()) {
    loop.expect(std::min(counts.high, passBound(node, limit)));
  } else if (taken.scalar() != 0 && loop.passes() == 2) {
    const int64_t most = std::min(counts.low, kMaxPasses + 1);
    node.optionalInput(1) ? expectWhileConditionHolds(node, loop, most) : loop.expect(most);
  }
}

Values importLoop(const Node& node) {
  require(node.inputs().size() >= 2, "'M' and 'cond' must be listed, even if empty");
  const Value limit =
      node.optionalInput(0) ? asScalar(node.input(0)) : number(node, ops::kMaxElements);
  const bool isConditional = static_cast<bool>(node.optionalInput(1));

  // The condition is the first of the states.
  Values initial(node.inputs().begin() + 1, node.inputs().end());
  initial[0] = isConditional ? initial[0] : truth(node, true);
  Unrolling loop(node, initial);
  const auto goesOn = [&] {
    const Value allowed = less(number(node, loop.passes()), limit);
    return isConditional ? conjunction(allowed, asScalar(loop.state()[0])) : allowed;
  };
  Value taken = goesOn();
  Value count = number(node, 0);
  auto expectation = ops::Expectation::loop_ends;
  // A loop that is never entered still takes one pass, to learn the shapes of its outputs.
  do {
    if (!tryPass(node, loop, taken)) {
      expectation = ops::Expectation::branch_fits;
      break;
    }
    count = count + cast(taken, ElementType::i64);
    taken = goesOn();
    lookAhead(node, loop, taken, limit);
  } while (taken.scalar() ? taken.scalar() != 0 : loop.passes() < passBound(node, limit));

  // A count that follows from the inputs' sizes keeps its relation to them.
  const bool runsToLimit = !isConditional || loop.state()[0].scalar().value_or(0) != 0;
  const Dim length = runsToLimit && limit.contents()
                         ? min(max(limit.contents()->front(), 0), loop.passes())
                         : measure(count, "passes", {0, loop.passes()});
  Values outputs(loop.state().begin() + 1, loop.state().end());
  llvm::append_range(outputs, loop.stacked(length));
  return taken.scalar() ? outputs : expecting(expectation, negation(taken), outputs);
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
    require(sequence.dim(0).bounds().high > 0 && sequence.dim(0) == sequences[0].dim(0),
            "the scanned inputs must have one length, above zero");
  }
  Unrolling loop(node, Values(inputs.begin(), inputs.end() - count));
  const Dim length = sequences[0].dim(0);
  while (loop.passes() < length.bounds().high) {
    loop.expect(length.bounds().high);
    const Value taken = less(number(node, loop.passes()), number(node, length));
    Values elements;
    for (const Value sequence : sequences) {
      elements.push_back(entry(sequence, 0, loop.passes()));
    }
    loop.pass(taken, {}, elements);
  }
  Values outputs = loop.state();
  for (const Value output : loop.stacked(length)) {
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
  const int64_t batchSize = node.input(1).extent(0);
  for (int64_t batch = 0; batch < batchSize; ++batch) {
    const Growth start = node.growth();
    Values sample;
    for (const Value input : inputs) {
      sample.push_back(entry(input, 0, batch));
    }
    const Values results = scan(node, sample);
    if (batch == 1) {
      node.expect(growthSince(node, start), batchSize - 2);
    }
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
      {"If", importIf, "Branches that a run chooses give results of equal rank", Halves::kept},
      {"Loop", importLoop,
       "Unrolled, to 4,096 passes at most; one with no known end needs `--max-passes`",
       Halves::kept},
      {"Scan", importScan, "Unrolled, to 4,096 passes at most", Halves::kept},
  };
}

}  // namespace quench::frontend
