// A recurrent op becomes a Scan with the cell as its body. ONNX's RNN, GRU and LSTM would not do:
// they multiply the input by its weights themselves, and give the cell state of the last step only.
#include "frontend/export/writers.h"

namespace quench::frontend::exporting {
namespace {

constexpr ops::ElementType kFloat = ops::ElementType::f32;

/// Writes one step. Each kind gives the hidden state, and then the op's second result if it has
/// one.
class Cell {
 public:
  /// `operands` are the op's, with one step's slice of the input and that step's states.
  Cell(const ops::Recurrent& op, Draft& draft, std::vector<TensorId> operands, int64_t units)
      : op_(op), draft_(draft), operands_(std::move(operands)), units_(units) {}

  std::vector<TensorId> rnn() { return {candidate(total(0))}; }

  std::vector<TensorId> gru() {
    const TensorId update = gate(total(0));
    const TensorId reset = gate(total(1));
    const TensorId feedback = op_.linearBeforeReset ? multiply(reset, recurrence(2, hidden()))
                                                    : recurrence(2, multiply(reset, hidden()));
    const TensorId fresh = candidate(add(part(operands_[0], 1, 2), feedback));
    return {add(multiply(complement(update), fresh), multiply(update, hidden())), reset};
  }

  std::vector<TensorId> lstm() {
    const auto gateWithPeephole = [&](int64_t index, TensorId state) {
      const TensorId sum = total(index);
      return gate(operands_.size() > 5 ? add(sum, multiply(part(operands_[5], 0, index), state))
                                       : sum);
    };
    const TensorId admit = gateWithPeephole(0, operands_[4]);
    const TensorId keep = op_.coupled ? complement(admit) : gateWithPeephole(2, operands_[4]);
    const TensorId kept = multiply(keep, operands_[4]);
    const TensorId cell = add(kept, multiply(admit, candidate(total(3))));
    const TensorId output = gateWithPeephole(1, cell);
    return {multiply(output, apply(op_.output, 2, cell)), cell};
  }

 private:
  TensorId hidden() const { return operands_[3]; }
  TensorId add(TensorId left, TensorId right) { return draft_.add("Add", {left, right}); }
  TensorId multiply(TensorId left, TensorId right) { return draft_.add("Mul", {left, right}); }
  TensorId complement(TensorId x) { return draft_.add("Sub", {draft_.scalar(1, kFloat), x}); }

  /// The entries of one gate.
  TensorId part(TensorId x, int64_t axis, int64_t index) {
    return draft_.add("Slice", {x, draft_.integers({index * units_}),
                                draft_.integers({(index + 1) * units_}), draft_.integers({axis})});
  }
  TensorId recurrence(int64_t index, TensorId state) {
    return draft_.add("Gemm", {state, part(operands_[1], 0, index), part(operands_[2], 0, index)},
                      {{"transB", 1}});
  }
  TensorId total(int64_t index) {
    const TensorId input = part(operands_[0], 1, index);
    return add(input, recurrence(index, hidden()));
  }

  TensorId apply(ops::UnaryKind kind, size_t index, TensorId x) {
    return writeFunction(draft_, {kind, op_.alphas[index], op_.betas[index]}, x, kFloat);
  }
  TensorId clipped(TensorId x) {
    return op_.clip > 0
               ? writeFunction(draft_, {ops::UnaryKind::clamp, -op_.clip, op_.clip}, x, kFloat)
               : x;
  }
  TensorId gate(TensorId x) { return apply(op_.gate, 0, clipped(x)); }
  TensorId candidate(TensorId x) { return apply(op_.candidate, 1, clipped(x)); }

  const ops::Recurrent& op_;
  Draft& draft_;
  std::vector<TensorId> operands_;
  int64_t units_;
};

}  // namespace

std::vector<TensorId> write(const ops::Recurrent& op, const Site& site) {
  Draft& draft = site.draft;
  const ops::TensorType state = site.type(3);
  const size_t stateCount = op.kind == ops::CellKind::lstm ? 2 : 1;
  std::vector<TensorId> operands = site.inputs();

  // While the body is being written, it takes the place of the main graph.
  Draft::Graph outer = std::exchange(draft.graph, {});
  std::vector<TensorId> scanned;
  const auto takeIn = [&](TensorId& operand, const ops::TensorType& type) {
    scanned.push_back(std::exchange(operand, draft.newTensor()));
    draft.graph.inputs.push_back({operand, type});
  };
  for (size_t index = 0; index < stateCount; ++index) {
    takeIn(operands[3 + index], state);
  }
  takeIn(operands[0], {kFloat, {state.shape[0], site.type(0).shape[2]}});
  Cell cell(op, draft, operands, state.shape[1].value());
  const std::vector<TensorId> results = op.kind == ops::CellKind::lstm  ? cell.lstm()
                                        : op.kind == ops::CellKind::gru ? cell.gru()
                                                                        : cell.rnn();
  for (const TensorId next : std::span(results).first(stateCount)) {
    draft.graph.outputs.push_back({next, state});
  }
  for (const TensorId result : results) {
    draft.graph.outputs.push_back({draft.add("Identity", {result}), state});
  }
  auto body = std::make_shared<Draft::Graph>(std::exchange(draft.graph, std::move(outer)));

  Draft::Node& scan =
      draft.addNode("Scan", scanned, {{"num_scan_inputs", 1}}, body->outputs.size());
  scan.body = std::move(body);
  return {scan.outputs.end() - std::ssize(results), scan.outputs.end()};
}

}  // namespace quench::frontend::exporting
