#include "ir/annotation.h"
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/constraints.h"
#include "quantization/float_weights.h"
#include "quantization/integer_ports.h"
#include "quantization/integer_weights.h"
#include "quantization/passes.h"
#include "quantization/requests.h"
#include "quantization/scaling.h"
#include "quantization/scheme_weights.h"

namespace quench::quantization {

#define GEN_PASS_DEF_INSERTQUANTIZATION
#include "quantization/passes.h.inc"

namespace {

mlir::Location locationFor(mlir::Value real, mlir::Operation* user) {
  return nn::nodeNameOf(real.getLoc()).empty() ? user->getLoc() : real.getLoc();
}

/// The most steps on each side of zero with which no sum of the op can overflow.
int32_t wideLimitOf(mlir::Operation* op, Range range) {
  const std::optional<IntegerWeights> weights = IntegerWeights::of(op);
  const std::optional<ops::TensorView> bias = nn::constantOf(op->getOperand(2));
  if (!weights || !bias) {
    return INT16_MAX;
  }
  const double magnitude = symmetricQuantizationFor(range, 1).scale;
  // For each step of the limit, what the worst channel's sum grows by.
  double growth = 1;
  for (const auto [channel, term] : llvm::enumerate(bias->as<float>())) {
    int64_t sum = 1;
    for (const int8_t weight : weights->row(channel)) {
      sum += std::abs(weight);
    }
    const double biasSteps = term == 0 ? 0 : std::fabs(term) / magnitude / weights->scales[channel];
    growth = std::max(growth, static_cast<double>(sum) + biasSteps);
  }
  // The margin covers the rounding of the scales.
  constexpr double kLargestSum = 0.999 * INT32_MAX;
  return static_cast<int32_t>(std::clamp<double>(kLargestSum / growth, INT8_MAX, INT16_MAX));
}

class Inserter {
 public:
  explicit Inserter(mlir::func::FuncOp function) : function_(function), plan_(function) {}

  mlir::LogicalResult run() {
    for (mlir::OpOperand* use : plan_.quantizedUses()) {
      if (failed(prepare(*use))) {
        return mlir::failure();
      }
    }
    llvm::for_each(plan_.roundedResults(), std::bind_front(&Inserter::roundForAll, this));
    for (mlir::OpOperand* use : plan_.quantizedUses()) {
      const bool isWide = plan_.isWide(use->getOwner());
      mlir::Value& rounded = (isWide ? wide_ : narrow_)[use->get()];
      if (!rounded) {
        rounded = isWide ? roundToSixteenBits(*use) : roundToEightBits(*use);
      }
      use->set(rounded);
    }
    roundIntegerPorts();
    // Sixteen bits are precise enough for the float ops in between, and half the size.
    for (auto [real, rounded] : wide_) {
      real.replaceUsesWithIf(rounded, [&](mlir::OpOperand& use) {
        return precisionOf(use.getOwner()) == Precision::int16;
      });
    }
    return mlir::success();
  }

 private:
  /// They have 16 bits in a model where no activation has 8. One without a range stays in float.
  void roundIntegerPorts() {
    const bool isWide = narrow_.empty();
    const RangeKind kind = isWide ? RangeKind::wide : RangeKind::narrow;
    for (const mlir::BlockArgument argument : integerArgumentsOf(function_)) {
      if (const std::optional<Range> range = rangeOf(argument, kind)) {
        offerScale(argument,
                   isWide ? symmetricQuantizationFor(*range, INT16_MAX) : quantizationFor(*range),
                   isWide ? ops::ElementType::i16 : ops::ElementType::i8);
      }
    }
    for (mlir::OpOperand* use : integerResultsOf(function_)) {
      if (rangeOf(use->get(), kind)) {
        limits_.try_emplace(use->get(), INT16_MAX);
        use->set(isWide ? roundToSixteenBits(*use) : roundToEightBits(*use));
      }
    }
  }

  /// Whether the target can give this result in 16 bits, and eight would cost a reader precision.
  bool isRoundedWide(mlir::Value real) const {
    mlir::Operation* maker = real.getDefiningOp();
    maker = plan_.clampsAccumulator(maker) ? maker->getOperand(0).getDefiningOp() : maker;
    return mayUseInt16(maker) && llvm::any_of(real.getUsers(), [&](mlir::Operation* user) {
             return plan_.isWide(plan_.formOf(user) == nn::IntegerForm::none ? maker : user);
           });
  }

  /// A scheme from elsewhere may lack the range. The op then gives floats, and stays on the CPU.
  void roundForAll(mlir::Value real) {
    const bool isWide = isRoundedWide(real);
    const std::optional<Range> range = rangeOf(real, isWide ? RangeKind::wide : RangeKind::narrow);
    if (!range) {
      return;
    }
    const auto uses = llvm::to_vector(llvm::make_pointer_range(real.getUses()));
    const int32_t limit = limits_.try_emplace(real, INT16_MAX).first->second;
    const mlir::Value rounded = isWide ? roundToSixteenBits(*uses[0]) : roundToEightBits(*uses[0]);
    for (mlir::OpOperand* use : uses) {
      use->set(rounded);
    }
    for (const RangeKind kind : {RangeKind::narrow, RangeKind::wide}) {
      setRange(rounded, rangeOf(real, kind).value_or(*range), kind);
    }
    limits_[rounded] = limit;
    (isWide ? wide_ : narrow_)[rounded] = rounded;
  }

  /// Rounds the weights that no scheme has, and finds the limits of wide inputs.
  mlir::LogicalResult prepare(mlir::OpOperand& use) {
    mlir::Operation* user = use.getOwner();
    const bool isWide = plan_.isWide(user);
    const std::optional<Range> range =
        rangeOf(use.get(), isWide ? RangeKind::wide : RangeKind::narrow);
    if (!range) {
      return user->emitOpError() << "has no '" << (isWide ? "nn.wide_range" : "nn.range")
                                 << "' on operand " << use.getOperandNumber()
                                 << "; run nn-calibrate first";
    }
    if (hasFloatWeights(user)) {
      const ops::Quantization input =
          isWide ? symmetricQuantizationFor(*range, kLeastWideLimit) : quantizationFor(*range);
      const int bits = weightBitsOf(user, precisionOf(user).value_or(Precision::int8));
      setWeights(user, quantizeWeights(mappedWeights(user), {.bits = bits,
                                                             .inputScale = input.scale,
                                                             .rules = plan_.scaleRulesOf(user)}));
    }
    if (isWide) {
      int32_t& limit = limits_.try_emplace(use.get(), INT16_MAX).first->second;
      limit = std::min(limit, wideLimitOf(user, *range));
    }
    return mlir::success();
  }

  static mlir::Value roundToEightBits(mlir::OpOperand& use) {
    return emitRoundTrip(use.get(), locationFor(use.get(), use.getOwner()),
                         quantizationFor(*rangeOf(use.get())));
  }

  mlir::Value roundToSixteenBits(mlir::OpOperand& use) const {
    const mlir::Value real = use.get();
    const int32_t limit = limits_.at(real);
    ops::Quantization parameters = symmetricQuantizationFor(*rangeOf(real, RangeKind::wide), limit);
    parameters.scale = plan_.scaleRulesOf(real).widen(parameters.scale);
    mlir::OpBuilder builder(real.getContext());
    builder.setInsertionPointAfterValue(real);
    const mlir::Location location = locationFor(real, use.getOwner());
    mlir::Value integers = emitQuantize(builder, location, real, parameters, ops::ElementType::i16);
    if (limit < INT16_MAX) {
      const auto reach = static_cast<float>(limit);
      integers = nn::annotate(nn::emit(builder, nn::withoutTensorName(location),
                                       ops::Unary{ops::UnaryKind::clamp, -reach, reach}, integers),
                              parameters);
    }
    return emitDequantize(builder, location, integers, parameters, ops::ElementType::i16);
  }

  mlir::func::FuncOp function_;
  IntegerPlan plan_;
  llvm::DenseMap<mlir::Value, int32_t> limits_;
  llvm::MapVector<mlir::Value, mlir::Value> narrow_;
  llvm::MapVector<mlir::Value, mlir::Value> wide_;
};

struct InsertQuantizationPass : impl::InsertQuantizationBase<InsertQuantizationPass> {
  void runOnOperation() override {
    if (failed(Inserter(getOperation()).run())) {
      return signalPassFailure();
    }
    clearRanges(getOperation());
    clearConstraints(getOperation());
  }
};

}  // namespace
}  // namespace quench::quantization
