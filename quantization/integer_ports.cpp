#include "quantization/integer_ports.h"

#include "ir/annotation.h"
#include "ir/origin.h"
#include "quantization/passes.h"
#include "quantization/scaling.h"

namespace quench::quantization {

#define GEN_PASS_DEF_EXPOSEINTEGERS
#include "quantization/passes.h.inc"

namespace {

// The keys of an offer. The zero point has the type of the integers.
constexpr llvm::StringLiteral kScale = "scale";
constexpr llvm::StringLiteral kZeroPoint = "zero_point";

/// The integers that an argument becomes.
struct Encoding {
  ops::Quantization parameters;
  ops::ElementType element = ops::ElementType::i8;
};

std::optional<Encoding> encodingOf(mlir::Operation* op) {
  const auto parameters = mlir::isa<nn::QuantizeOp>(op) ? parametersOf(op) : std::nullopt;
  return parameters ? std::optional(Encoding{*parameters, nn::typeOf(op->getResult(0)).element})
                    : std::nullopt;
}

std::optional<Encoding> offerOf(mlir::func::FuncOp function, unsigned index) {
  const auto offer = function.getArgAttrOfType<mlir::DictionaryAttr>(index, kIntegerPortAttribute);
  const auto scale = offer ? offer.getAs<mlir::FloatAttr>(kScale) : nullptr;
  const auto zeroPoint = offer ? offer.getAs<mlir::IntegerAttr>(kZeroPoint) : nullptr;
  if (!scale || !zeroPoint) {
    return std::nullopt;
  }
  return Encoding{
      {static_cast<float>(scale.getValueAsDouble()), static_cast<int32_t>(zeroPoint.getInt())},
      zeroPoint.getType().isInteger(8) ? ops::ElementType::i8 : ops::ElementType::i16};
}

void exposeArgument(mlir::func::FuncOp function, mlir::BlockArgument argument) {
  const unsigned index = argument.getArgNumber();
  const auto own = argument.hasOneUse() ? encodingOf(*argument.user_begin()) : std::nullopt;
  const auto encoding = own ? own : offerOf(function, index);
  if (!encoding) {
    return;
  }
  const auto [parameters, element] = *encoding;
  const auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
  argument.setType(nn::toMlir(function.getContext(), {element, nn::shapeOf(argument)}));
  mlir::Value real;
  for (mlir::OpOperand* use : uses) {
    mlir::Operation* user = use->getOwner();
    if (const auto read = encodingOf(user);
        read && read->parameters == parameters && read->element == element) {
      user->replaceAllUsesWith(mlir::ValueRange(argument));
      user->erase();
      continue;
    }
    if (!real) {
      auto builder = mlir::OpBuilder::atBlockBegin(argument.getOwner());
      real = emitDequantize(builder, nn::withoutTensorName(argument.getLoc()), argument, parameters,
                            element);
    }
    use->set(real);
  }
  nn::annotate(argument, parameters);
  function.removeArgAttr(index, kIntegerPortAttribute);
}

void exposeResult(mlir::func::FuncOp function, mlir::OpOperand& returned) {
  const std::optional<Quantized> source = quantizedSourceOf(returned.get());
  if (!source) {
    return;
  }
  if (source->integers.getDefiningOp<nn::ConstantOp>()) {
    // Passes merge equal constants, which may stand for different values, so the port has the
    // scale.
    mlir::Builder builder(function);
    const unsigned index = returned.getOperandNumber();
    function.setResultAttr(index, nn::kScaleAttribute,
                           builder.getF32FloatAttr(source->parameters.scale));
    function.setResultAttr(index, nn::kZeroPointAttribute,
                           builder.getI32IntegerAttr(source->parameters.zeroPoint));
  } else {
    nn::annotate(source->integers, source->parameters);
  }
  mlir::Operation* dequantize = returned.get().getDefiningOp();
  returned.set(source->integers);
  if (dequantize->use_empty()) {
    dequantize->erase();
  }
  function.removeResultAttr(returned.getOperandNumber(),
                            mlir::StringAttr::get(function.getContext(), kIntegerPortAttribute));
}

struct ExposeIntegersPass : impl::ExposeIntegersBase<ExposeIntegersPass> {
  void runOnOperation() override {
    mlir::func::FuncOp function = getOperation();
    for (const mlir::BlockArgument argument : integerArgumentsOf(function)) {
      exposeArgument(function, argument);
    }
    for (mlir::OpOperand* returned : integerResultsOf(function)) {
      exposeResult(function, *returned);
    }
    mlir::Block& body = function.front();
    function.setType(mlir::FunctionType::get(&getContext(), body.getArgumentTypes(),
                                             body.getTerminator()->getOperandTypes()));
  }
};

}  // namespace

llvm::SmallVector<mlir::BlockArgument> integerArgumentsOf(mlir::func::FuncOp function) {
  return llvm::filter_to_vector(function.getArguments(), [&](mlir::BlockArgument argument) {
    return function.getArgAttr(argument.getArgNumber(), kIntegerPortAttribute) != nullptr;
  });
}

void offerScale(mlir::BlockArgument argument, ops::Quantization parameters,
                ops::ElementType element) {
  auto function = mlir::cast<mlir::func::FuncOp>(argument.getOwner()->getParentOp());
  mlir::Builder builder(function);
  const mlir::Type type = builder.getIntegerType(element == ops::ElementType::i8 ? 8 : 16);
  function.setArgAttr(
      argument.getArgNumber(), kIntegerPortAttribute,
      builder.getDictionaryAttr(
          {builder.getNamedAttr(kScale, builder.getF32FloatAttr(parameters.scale)),
           builder.getNamedAttr(kZeroPoint, builder.getIntegerAttr(type, parameters.zeroPoint))}));
}

llvm::SmallVector<mlir::OpOperand*> integerResultsOf(mlir::func::FuncOp function) {
  llvm::SmallVector<mlir::OpOperand*> results;
  for (mlir::OpOperand& returned : function.front().getTerminator()->getOpOperands()) {
    if (function.getResultAttr(returned.getOperandNumber(), kIntegerPortAttribute)) {
      results.push_back(&returned);
    }
  }
  return results;
}

}  // namespace quench::quantization
