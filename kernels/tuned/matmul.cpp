// The product of two activations. The right one is packed as if it were weights, a panel of columns
// at a time, and the convolution's microkernel does the rest.
#include <cstring>
#include <numeric>

#include "kernels/tuned/epilogue.h"
#include "kernels/tuned/loop_nest.h"
#include "kernels/tuned/staging.h"

namespace quench::kernels::tuned {
namespace {

/// The widest tile of any instruction set.
constexpr int64_t kPanelColumns = 4 * kOutputBlock;
/// Rows that are staged and finished together: a multiple of the rows of every tile.
constexpr int64_t kChunkRows = 48;

Arithmetic arithmeticOf(const Microkernels& microkernels, const ops::Rescale* rescale) {
  if (!rescale) {
    return Arithmetic::floats;
  }
  return microkernels.multiplyIn(Arithmetic::bytes) ? Arithmetic::bytes : Arithmetic::widened;
}

class MatMulTask final : public Task {
 public:
  MatMulTask(const Microkernels& microkernels, const ops::Rescale* rescale, Stages stages)
      : microkernels_(microkernels),
        rescale_(rescale),
        arithmetic_(arithmeticOf(microkernels, rescale)),
        form_(StagedForm::of(microkernels, arithmetic_,
                             rescale ? ops::ElementType::i8 : ops::ElementType::f32, rescale)),
        epilogue_(2, rescale, stages) {}

  Demand bind(Operands operands, const Team& team) override {
    left_ = &operands[0];
    right_ = &operands[1];
    result_ = &operands[2];
    const size_t rank = result_->shape.size();
    inner_ = left_->columns();
    depth_ = rescale_ ? ceilDiv(inner_, kInt8InputBlock) : inner_;
    Loops loops = loopsOver(*result_, *left_, *right_, rank - 1);
    const Loop rows = take(loops, rank - 2);
    nest_ = {simplify(loops),
             {rows.count, {rows.steps[0], rows.steps[1], 0}},
             {result_->columns(), {result_->elementBytes(), 0, right_->elementBytes()}}};
    parts_ = team.partsFor(saturatingMultiply(result_->size(), depth_) / (2 * microkernels_.lanes),
                           result_->size());
    const int64_t stagedRowBytes = inner_ * form_.elementBytes;
    epilogue_.bind(operands, kChunkRows, kPanelColumns);
    return {parts_, epilogue_.placeScratchAfter(
                        static_cast<int64_t>(sizeof(Terms)) + panelBytes() +
                        (rescale_ ? kChunkRows * stagedRowBytes + kStagingSlack : 0))};
  }

  Status run(const Call& call) const override {
    auto* terms = new (call.scratch) Terms{};
    std::ranges::fill(terms->scale, rescale_ ? rescale_->scales[0] : 0);
    std::byte* panel = call.scratch + sizeof(Terms);
    nest_.forEachMatrix(call.part, parts_, [&](const Offsets& at, int64_t rows, int64_t columns) {
      const int64_t top = at[0] / result_->pitchBytes();
      const int64_t first = at[0] % result_->pitchBytes() / result_->elementBytes();
      for (int64_t column = 0; column < columns; column += kPanelColumns) {
        const std::byte* right = call.data[1] + at[2] + column * right_->elementBytes();
        const Range channels{first + column, first + std::min(column + kPanelColumns, columns)};
        if (rescale_) {
          packBytes(right, channels.size(), panel, *terms);
        } else {
          packFloats(right, channels.size(), panel);
        }
        for (int64_t row = 0; row < rows; row += kChunkRows) {
          multiplyChunk(call, call.data[0] + at[1] + row * left_->pitchBytes(),
                        {top + row, top + std::min(row + kChunkRows, rows)}, channels, *terms);
        }
      }
    });
    return {};
  }

 private:
  /// With `a` staged as `a - za + zero`, the sum of `(a - za)(b - zb)` is the staged sum, less
  /// `zero` times the sum of a column, less `zb` times the sum of a row's `a - za`.
  struct alignas(kCacheLine) Terms {
    uint32_t bias[kPanelColumns];
    float scale[kPanelColumns];
    int32_t rowBias[kChunkRows];
  };

  int64_t blockBytes() const { return depth_ * kOutputBlock * kLaneBytes; }
  int64_t panelBytes() const { return kPanelColumns / kOutputBlock * blockBytes(); }

  void packFloats(const std::byte* right, int64_t columns, std::byte* panel) const {
    for (int64_t column = 0; column < columns; column += kOutputBlock, panel += blockBytes()) {
      const int64_t count = std::min(columns - column, kOutputBlock);
      if (count < kOutputBlock) {
        std::memset(panel, 0, blockBytes());  // Stale bytes could be subnormals, which are slow.
      }
      microkernels_.copy({{right + column * kLaneBytes, right_->pitchBytes()},
                          kLaneBytes,
                          {panel, kOutputBlock * kLaneBytes},
                          inner_,
                          count,
                          kLaneBytes});
    }
  }

  void packBytes(const std::byte* right, int64_t columns, std::byte* panel, Terms& terms) const {
    std::memset(panel, 0, panelBytes());
    std::ranges::fill(terms.bias, 0);
    for (int64_t first = 0; first < inner_; first += kInt8InputBlock) {
      const int64_t rows = std::min(inner_ - first, kInt8InputBlock);
      for (int64_t column = 0; column < columns; column += kOutputBlock) {
        microkernels_.copy(
            {{right + first * right_->pitch + column, 1},
             right_->pitch,
             {panel + first * kOutputBlock + column / kOutputBlock * blockBytes(), kInt8InputBlock},
             std::min(columns - column, kOutputBlock),
             rows,
             1});
      }
    }
    for (int64_t column = 0; form_.zero != 0 && column < columns; column += kOutputBlock) {
      microkernels_.sumWeights({panel + column / kOutputBlock * blockBytes(), depth_},
                               terms.bias + column);
    }
    for (uint32_t& bias : terms.bias) {
      bias *= -form_.zero;
    }
  }

  /// `rows` and `columns` are those of the result's matrix.
  void multiplyChunk(const Call& call, const std::byte* left, Range rows, Range columns,
                     Terms& terms) const {
    std::byte* panel = call.scratch + sizeof(Terms);
    const Tap everything{0, 0};
    ProductCall product{.input = {left, left_->pitchBytes(), kSaturated},
                        .pixels = rows.size(),
                        .taps = &everything,
                        .tapCount = 1,
                        .runBytes = depth_ * (rescale_ ? kInt8InputBlock : 1) * form_.elementBytes,
                        .weights = panel,
                        .blockBytes = blockBytes(),
                        .channels = columns.size(),
                        .terms = {reinterpret_cast<const std::byte*>(terms.bias), terms.scale},
                        .result = epilogue_.tileAt(call, rows.begin, columns.begin),
                        .finish = epilogue_.finish()};
    if (rescale_) {
      stageBytes(product, panel + panelBytes(), terms);
    }
    microkernels_.multiplyIn(arithmetic_)(product);
    epilogue_.apply(call, product.result, rows, columns);
  }

  void stageBytes(ProductCall& chunk, std::byte* staged, Terms& terms) const {
    const auto& zeroPoints = rescale_->inputZeroPoints;
    const std::byte* left = chunk.input.address;
    chunk.input = {staged, inner_ * form_.elementBytes, kSaturated};
    chunk.pixelBias = terms.rowBias;
    form_.convert({{left, left_->pitch}, chunk.pixels, inner_, zeroPoints[0], staged});
    for (int64_t row = 0; zeroPoints[1] != 0 && row < chunk.pixels; ++row) {
      const auto* values = reinterpret_cast<const int8_t*>(left + row * left_->pitch);
      const uint32_t sum =
          std::accumulate(values, values + inner_, static_cast<uint32_t>(-inner_ * zeroPoints[0]));
      terms.rowBias[row] = static_cast<int32_t>(sum * -zeroPoints[1]);
    }
  }

  const Microkernels& microkernels_;
  const ops::Rescale* rescale_;
  Arithmetic arithmetic_;
  StagedForm form_;
  Epilogue epilogue_;
  const Operand* left_ = nullptr;
  const Operand* right_ = nullptr;
  const Operand* result_ = nullptr;
  /// The length of each sum, in elements and in lines of weights.
  int64_t inner_ = 0;
  int64_t depth_ = 0;
  LoopNest nest_;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareMatMul(const Site& site) {
  const auto* op = site.as<ops::MatMul>();
  if (!op || (!op->rescale && site.result().element != ops::ElementType::f32)) {
    return nullptr;
  }
  return makeKernel<MatMulTask>(site, op->kName, ops::rescaleOf(site.node.op));
}

}  // namespace quench::kernels::tuned
