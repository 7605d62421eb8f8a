#include "kernels/interleaved_sum.h"
#include "kernels/reference/ops.h"

namespace quench::kernels::reference {
namespace {

using Row = std::span<const float>;

/// Row `index` of a tensor seen as a matrix whose rows are its last axis.
template <class View>
auto rowOf(const View& tensor, int64_t index) {
  return tensor.template as<float>().subspan(index * tensor.shape.back(), tensor.shape.back());
}

float addProducts(float sum, Row left, Row right) {
  for (size_t at = 0; at < left.size(); ++at) {
    sum = multiplyAdd(left[at], right[at], sum);
  }
  return sum;
}

/// One step of a recurrent layer, for one entry of the batch.
class Cell {
 public:
  Cell(const ops::Recurrent& op, Inputs inputs, Row input, Row hidden)
      : op_(op), inputs_(inputs), input_(input), hidden_(hidden), units_(std::ssize(hidden)) {}

  void rnn(std::span<float> next) const {
    for (int64_t unit = 0; unit < units_; ++unit) {
      next[unit] = candidate(total(0, unit));
    }
  }

  void gru(std::span<float> next, std::span<float> reset) const {
    for (int64_t unit = 0; unit < units_; ++unit) {
      reset[unit] = gate(total(1, unit));
    }
    for (int64_t unit = 0; unit < units_; ++unit) {
      const int64_t row = 2 * units_ + unit;
      const float feedback =
          op_.linearBeforeReset ? reset[unit] * recurrence(row) : recurrenceAfter(reset, row);
      const float update = gate(total(0, unit));
      next[unit] = (1 - update) * candidate(input_[row] + feedback) + update * hidden_[unit];
    }
  }

  void lstm(Row cell, std::span<float> next, std::span<float> nextCell) const {
    const auto gateWithPeephole = [&](int64_t index, int64_t unit, float state) {
      const float sum = total(index, unit);
      return gate(inputs_.size() > 5 ? sum + rowOf(inputs_[5], 0)[index * units_ + unit] * state
                                     : sum);
    };
    for (int64_t unit = 0; unit < units_; ++unit) {
      const float admit = gateWithPeephole(0, unit, cell[unit]);
      const float keep = op_.coupled ? 1 - admit : gateWithPeephole(2, unit, cell[unit]);
      nextCell[unit] = keep * cell[unit] + admit * candidate(total(3, unit));
      next[unit] = gateWithPeephole(1, unit, nextCell[unit]) *
                   evaluate({op_.output, op_.alphas[2], op_.betas[2]}, nextCell[unit]);
    }
  }

 private:
  float recurrence(int64_t row) const {
    return addProducts(rowOf(inputs_[2], 0)[row], hidden_, rowOf(inputs_[1], row));
  }
  float recurrenceAfter(Row reset, int64_t row) const {
    const Row weights = rowOf(inputs_[1], row);
    float sum = rowOf(inputs_[2], 0)[row];
    for (int64_t unit = 0; unit < units_; ++unit) {
      sum = multiplyAdd(reset[unit] * hidden_[unit], weights[unit], sum);
    }
    return sum;
  }
  float total(int64_t index, int64_t unit) const {
    return input_[index * units_ + unit] + recurrence(index * units_ + unit);
  }

  float clipped(float x) const { return op_.clip > 0 ? clampTo(x, -op_.clip, op_.clip) : x; }
  float gate(float x) const {
    return evaluate({op_.gate, op_.alphas[0], op_.betas[0]}, clipped(x));
  }
  float candidate(float x) const {
    return evaluate({op_.candidate, op_.alphas[1], op_.betas[1]}, clipped(x));
  }

  const ops::Recurrent& op_;
  Inputs inputs_;
  Row input_;
  Row hidden_;
  int64_t units_;
};

}  // namespace

/// With nowhere to keep the scores, it computes each twice.
void compute(const ops::Attention& op, Inputs inputs, Output output) {
  const int64_t queries = output.shape[1];
  const int64_t heads = output.shape[2];
  const int64_t keys = inputs[1].shape[1];
  const int64_t keyHeads = inputs[1].shape[2];
  const bool masked = inputs.size() > 3;
  const Row mask = masked ? inputs[3].as<float>() : Row();
  const ops::Ints strides =
      masked ? ops::permute(broadcastStrides(inputs[3].shape), {0, 2, 1, 3}) : ops::Ints(4, 0);

  walk<1>({output.shape[0], queries, heads}, {strides}, [&](int64_t row, auto maskAt) {
    const Row query = rowOf(inputs[0], row);
    const int64_t firstKey =
        row / heads / queries * keys * keyHeads + row % heads / (heads / keyHeads);
    const auto score = [&](int64_t key) {
      return multiplyAdd(addProducts(0, query, rowOf(inputs[1], firstKey + key * keyHeads)),
                         op.scale, masked ? mask[maskAt[0] + key * strides[3]] : 0);
    };
    float highest = std::numeric_limits<float>::lowest();
    for (int64_t key = 0; key < keys; ++key) {
      highest = greater(score(key), highest);
    }
    const std::span<float> result = rowOf(output, row);
    std::ranges::fill(result, 0.0F);
    InterleavedSum sum;
    for (int64_t key = 0; key < keys; ++key) {
      const float weight = exponential(score(key) - highest);
      sum[key] += weight;
      std::ranges::transform(
          rowOf(inputs[2], firstKey + key * keyHeads), result, result.begin(),
          [&](float value, float total) { return multiplyAdd(weight, value, total); });
    }
    const float factor = 1 / greater(1.0F, sum.total());
    for (float& total : result) {
      total *= factor;
    }
  });
}

void compute(const ops::Recurrent& op, Inputs inputs, Outputs outputs) {
  const int64_t batch = outputs[0].shape[1];
  for (int64_t row = 0; row < outputs[0].shape[0] * batch; ++row) {
    const auto previous = [&](size_t state) -> Row {
      return row < batch ? rowOf(inputs[3 + state], row) : Row(rowOf(outputs[state], row - batch));
    };
    const Cell cell(op, inputs, rowOf(inputs[0], row), previous(0));
    switch (op.kind) {
      case ops::CellKind::rnn:
        cell.rnn(rowOf(outputs[0], row));
        break;
      case ops::CellKind::gru:
        cell.gru(rowOf(outputs[0], row), rowOf(outputs[1], row));
        break;
      case ops::CellKind::lstm:
        cell.lstm(previous(1), rowOf(outputs[0], row), rowOf(outputs[1], row));
        break;
    }
  }
}

}  // namespace quench::kernels::reference
