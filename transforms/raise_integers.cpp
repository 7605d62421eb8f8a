#include "transforms/raise_integers.h"

#include <cmath>

#include "ir/annotation.h"
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_RAISEINTEGERS
#include "transforms/passes.h.inc"

namespace {

using ops::ElementType;

/// A rescale holds only ratios of scales, so any will do for a tensor that states none.
double scaleOf(mlir::Value value) {
  return nn::annotationOf(value).value_or(ops::Quantization{}).scale;
}

/// The tensor's own scale, if `derived` is that but for rounding. Readers compare them exactly.
double settle(double derived, mlir::Value value) {
  constexpr double kRounding = 1e-6;
  return std::abs(derived / scaleOf(value) - 1) < kRounding ? scaleOf(value) : derived;
}

class Raiser {
 public:
  explicit Raiser(mlir::Operation* op)
      : op_(op),
        rewriter_(op),
        location_(nn::withoutTensorName(op->getLoc())),
        spec_(nn::specOf(op)),
        result_(op->getResult(0)) {}

  void raiseRescaled() {
    const ops::Rescale rescale = *std::exchange(*ops::rescaleSlot(spec_), std::nullopt);
    const double resultScale = rescale.outputType == ElementType::f32 ? 1 : scaleOf(result_);
    finish(ops::hasWeights(spec_) ? weightedOperands(rescale, resultScale)
                                  : plainOperands(rescale, resultScale),
           resultScale, rescale.outputZeroPoint);
  }

  /// For an op that picks among its operands' elements, which other runtimes do only in float.
  void raiseSelection(ops::Quantization parameters) {
    finish(llvm::map_to_vector(op_->getOperands(),
                               [&](mlir::Value operand) {
                                 return dequantize(operand, parameters.scale, parameters.zeroPoint);
                               }),
           parameters.scale, parameters.zeroPoint);
  }

 private:
  using Operands = llvm::SmallVector<mlir::Value>;

  mlir::Value constant(ops::Tensor tensor) {
    return nn::constant(rewriter_, location_, std::move(tensor));
  }

  Operands withScale(mlir::Value value, double scale, int32_t zeroPoint, ElementType element) {
    return {value, nn::scalarConstant(rewriter_, location_, static_cast<float>(scale)),
            constant(element == ElementType::i16
                         ? ops::Tensor::of<int16_t>({}, {static_cast<int16_t>(zeroPoint)})
                         : ops::Tensor::of<int8_t>({}, {static_cast<int8_t>(zeroPoint)}))};
  }

  mlir::Value dequantize(mlir::Value integers, double scale, int32_t zeroPoint) {
    return nn::emit(rewriter_, location_, ops::Dequantize{},
                    withScale(integers, scale, zeroPoint, nn::typeOf(integers).element));
  }

  /// With the op's scale for each channel, times a factor.
  mlir::Value dequantizeChannels(mlir::Value integers, double factor) {
    mlir::Value scales = op_->getOperand(3);
    if (const std::optional<ops::TensorView> stored = nn::constantOf(scales)) {
      ops::Tensor scaled(*stored);
      for (float& scale : scaled.as<float>()) {
        scale = static_cast<float>(scale * factor);
      }
      scales = constant(std::move(scaled));
    } else {
      const mlir::Value by =
          nn::scalarConstant(rewriter_, location_, static_cast<float>(factor), 1);
      scales = nn::emit(rewriter_, location_, ops::Binary{ops::BinaryKind::mul}, {scales, by});
    }
    const ops::Tensor zeros(nn::typeOf(integers).element, ops::extentsOf(nn::shapeOf(scales)));
    return nn::emit(rewriter_, location_, ops::Dequantize{}, {integers, scales, constant(zeros)});
  }

  Operands weightedOperands(const ops::Rescale& rescale, double resultScale) {
    const mlir::Value input = op_->getOperand(0);
    return {dequantize(input, scaleOf(input), rescale.inputZeroPoints[0]),
            dequantizeChannels(op_->getOperand(1), resultScale / scaleOf(input)),
            dequantizeChannels(op_->getOperand(2), resultScale)};
  }

  Operands plainOperands(const ops::Rescale& rescale, double resultScale) {
    std::vector<double> scales;
    for (const float scale : rescale.scales) {
      scales.push_back(scale * resultScale);
    }
    if (scales.size() < op_->getNumOperands()) {
      // A product has one scale for both factors.
      const double first = scaleOf(op_->getOperand(0));
      scales = {first, scales[0] / first};
    } else if (scales.size() == 2 && scales[1] < 0) {
      std::get<ops::Binary>(spec_).kind = ops::BinaryKind::sub;
      scales[1] = -scales[1];
    }
    Operands operands;
    for (const auto& [operand, scale, zeroPoint] :
         llvm::zip(op_->getOperands(), scales, rescale.inputZeroPoints)) {
      operands.push_back(dequantize(operand, settle(scale, operand), zeroPoint));
    }
    return operands;
  }

  void finish(mlir::ValueRange operands, double scale, int32_t zeroPoint) {
    mlir::Value value = nn::emit(rewriter_, op_->getLoc(), spec_, operands);
    if (const ElementType element = nn::typeOf(result_).element; element != ElementType::f32) {
      value = nn::emit(rewriter_, location_, ops::Quantize{},
                       withScale(value, scale, zeroPoint, element));
      nn::annotateLike(value, result_);
    }
    rewriter_.replaceOp(op_, value);
  }

  mlir::Operation* op_;
  mlir::IRRewriter rewriter_;
  mlir::Location location_;
  ops::Op spec_;
  mlir::Value result_;
};

struct RaiseIntegersPass : impl::RaiseIntegersBase<RaiseIntegersPass> {
  void runOnOperation() override { raiseIntegers(getOperation()); }
};

}  // namespace

void raiseIntegers(mlir::func::FuncOp function) {
  for (mlir::Operation* op : llvm::to_vector_of<mlir::Operation*>(function.getOps<nn::CoreOp>())) {
    // The ops that come in between would break its group.
    op->removeAttr(nn::kFusedAttribute);
    const ops::Op spec = nn::specOf(op);
    const auto* binary = std::get_if<ops::Binary>(&spec);
    const bool selects =
        binary ? llvm::is_contained({ops::BinaryKind::min, ops::BinaryKind::max}, binary->kind)
               : ops::isOneOf<ops::Pool, ops::Reduce, ops::Resize>(spec);
    if (ops::rescaleOf(spec)) {
      Raiser(op).raiseRescaled();
    } else if (const auto parameters = nn::annotationOf(op->getResult(0)); parameters && selects) {
      Raiser(op).raiseSelection(*parameters);
    }
  }
}

}  // namespace quench::transforms
