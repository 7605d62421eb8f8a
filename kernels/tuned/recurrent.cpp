// The loop of a recurrent layer: for each step, a product with weights that were transposed at
// load, and then the gates. Threads share the entries of the batch, which never meet.
#include <cstring>
#include <vector>

#include "kernels/elementary.h"
#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {
namespace {

/// Entries of the batch that go through the steps together. Eight tiles repay loading the weights.
constexpr int64_t kBandRows = 8 * kSmallTileRows;
/// For the exponential and the division of one vector of a gate.
constexpr int64_t kCyclesPerGate = 20;

/// The weights and biases of some neighbouring gates, each padded to whole blocks.
class PackedGates {
 public:
  PackedGates(const Site& site, Range gates)
      : units_(site.inputExtents(1)[1]),
        columns_(gates.size() * roundUp(units_, kOutputBlock)),
        pitch_(std::min(columns_, kSmallPanelColumns) * kLaneBytes),
        weights_(ceilDiv(columns_, kSmallPanelColumns) * units_ * pitch_ / kCacheLine),
        bias_(columns_ / kOutputBlock) {
    const int64_t rowBytes = units_ * kLaneBytes;
    int64_t column = 0;
    for (int64_t gate = gates.begin; gate < gates.end; ++gate) {
      for (int64_t unit = 0; unit < units_; unit += kOutputBlock, column += kOutputBlock) {
        const int64_t row = gate * units_ + unit;
        const int64_t count = std::min(units_ - unit, kOutputBlock);
        std::byte* block = reinterpret_cast<std::byte*>(weights_.data()) +
                           column / kSmallPanelColumns * units_ * pitch_ +
                           column % kSmallPanelColumns * kLaneBytes;
        site.microkernels.copy({{site.constant<std::byte>(1) + row * rowBytes, kLaneBytes},
                                rowBytes,
                                {block, pitch_},
                                units_,
                                count,
                                kLaneBytes});
        std::copy_n(site.constant<float>(2) + row, count, bias_[column / kOutputBlock].lanes);
      }
    }
  }

  SmallProductCall productWith(Source hidden, int64_t rows, Destination result) const {
    return {.left = hidden,
            .right = {reinterpret_cast<const std::byte*>(weights_.data()), pitch_},
            .panelStep = units_ * pitch_,
            .rows = rows,
            .depth = units_,
            .columns = columns_,
            .bias = reinterpret_cast<const std::byte*>(bias_.data()),
            .result = result};
  }

 private:
  struct alignas(kCacheLine) Block {
    float lanes[kOutputBlock];
  };

  int64_t units_;
  int64_t columns_;
  int64_t pitch_;
  std::vector<Block> weights_;
  std::vector<Block> bias_;
};

struct Layer {
  const ops::Recurrent* op;
  size_t resultIndex;
  PackedGates gates;
  /// Only in a `gru` whose reset gate comes before these weights. `gates` then has the other two.
  std::optional<PackedGates> candidate;
};

class RecurrentTask final : public Task {
 public:
  RecurrentTask(const Microkernels& microkernels, const Layer& layer)
      : microkernels_(microkernels), layer_(layer), op_(*layer.op) {}

  Demand bind(Operands operands, const Team& team) override {
    operands_ = operands;
    const Operand& result = operands[layer_.resultIndex];
    steps_ = result.shape[0];
    batch_ = result.shape[1];
    const int64_t units = result.columns();
    const int64_t gateStep = roundUp(units, kOutputBlock) * kLaneBytes;
    cell_ = {.gate = {op_.gate, op_.alphas[0], op_.betas[0]},
             .candidate = {op_.candidate, op_.alphas[1], op_.betas[1]},
             .output = {op_.output, op_.alphas[2], op_.betas[2]},
             .clip = op_.clip,
             .linearBeforeReset = op_.linearBeforeReset,
             .coupled = op_.coupled,
             .units = units,
             .recurrence = {nullptr, op_.gateCount() * gateStep},
             .gateStep = gateStep};
    const int64_t vectors = result.rows() * op_.gateCount() * ceilDiv(units, microkernels_.lanes);
    parts_ = team.partsFor(saturatingMultiply(vectors, units / 2 + kCyclesPerGate), batch_);
    return {parts_, std::min(batch_, kBandRows) * cell_.recurrence.pitch};
  }

  Status run(const Call& call) const override {
    forEachBand(shareOf(batch_, call.part, parts_), batch_, kBandRows,
                [&](int64_t, Range entries) { runSteps(call, entries); });
    return {};
  }

 private:
  static constexpr size_t kFirstState = 3;
  static constexpr size_t kPeepholes = 5;

  void runSteps(const Call& call, Range entries) const {
    const auto rowsOf = [&](size_t operand, int64_t step) {
      const int64_t pitch = operands_[operand].pitch * kLaneBytes;
      return Destination{call.data[operand] + (step * batch_ + entries.begin) * pitch, pitch};
    };
    const auto read = [](Destination rows) { return Source{rows.data, rows.pitch}; };
    CellCall cell = cell_;
    cell.rows = entries.size();
    cell.recurrence.data = call.scratch;
    cell.peepholes = layer_.resultIndex > kPeepholes ? call.data[kPeepholes] : nullptr;
    cell.states[0] = read(rowsOf(kFirstState, 0));
    if (op_.kind == ops::CellKind::lstm) {
      cell.states[1] = read(rowsOf(kFirstState + 1, 0));
    }
    for (int64_t step = 0; step < steps_; ++step) {
      cell.input = read(rowsOf(0, step));
      cell.results[0] = rowsOf(layer_.resultIndex, step);
      cell.results[1] = rowsOf(operands_.size() - 1, step);
      runStep(cell, call.scratch);
      cell.states[0] = read(cell.results[0]);
      cell.states[1] = read(cell.results[1]);
    }
  }

  void runStep(const CellCall& cell, std::byte* recurrence) const {
    const int64_t pitch = cell.recurrence.pitch;
    microkernels_.multiplySmall(
        layer_.gates.productWith(cell.states[0], cell.rows, {recurrence, pitch}));
    if (layer_.candidate) {
      microkernels_.gruReset(cell);
      microkernels_.multiplySmall(
          layer_.candidate->productWith({cell.results[0].data, cell.results[0].pitch}, cell.rows,
                                        {recurrence + 2 * cell.gateStep, pitch}));
    }
    switch (op_.kind) {
      case ops::CellKind::rnn:
        microkernels_.rnnStep(cell);
        break;
      case ops::CellKind::gru:
        microkernels_.gruStep(cell);
        break;
      case ops::CellKind::lstm:
        microkernels_.lstmStep(cell);
        break;
    }
  }

  const Microkernels& microkernels_;
  const Layer& layer_;
  const ops::Recurrent& op_;
  Operands operands_;
  /// All but the addresses and the rows.
  CellCall cell_{};
  int64_t steps_ = 0;
  int64_t batch_ = 0;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareRecurrent(const Site& site) {
  const auto* op = site.as<ops::Recurrent>();
  if (!op || !site.constant<float>(1) || !site.constant<float>(2) ||
      !std::ranges::all_of(std::array{op->gate, op->candidate, op->output}, isActivation)) {
    return nullptr;
  }
  const bool resetsFirst = op->kind == ops::CellKind::gru && !op->linearBeforeReset;
  const int64_t gates = op->gateCount() - (resetsFirst ? 1 : 0);
  Layer layer{op, site.node.inputs.size(), {site, {0, gates}}};
  if (resetsFirst) {
    layer.candidate.emplace(site, Range{gates, gates + 1});
  }
  return makeKernel<RecurrentTask>(site, op->kName, std::move(layer));
}

}  // namespace quench::kernels::tuned
