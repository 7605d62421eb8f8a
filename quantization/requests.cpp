#include "quantization/requests.h"

#include <cmath>

namespace quench::quantization {
namespace {

constexpr llvm::StringLiteral kPrecisionAttribute = "nn.precision";
constexpr llvm::StringLiteral kMethodAttribute = "nn.method";
constexpr llvm::StringLiteral kPercentileAttribute = "nn.percentile";

const char* nameOf(RangeKind kind) {
  return kind == RangeKind::wide ? "nn.wide_range" : "nn.range";
}

mlir::func::FuncOp ownerOf(mlir::BlockArgument argument) {
  return mlir::cast<mlir::func::FuncOp>(argument.getOwner()->getParentOp());
}

template <NamedEnum Enum>
std::optional<Enum> enumAttribute(mlir::Operation* op, llvm::StringRef name) {
  const auto word = op->getAttrOfType<mlir::StringAttr>(name);
  if (!word) {
    return std::nullopt;
  }
  const Result<Enum> parsed = parseEnum<Enum>(word.getValue());
  return parsed.ok() ? std::optional(*parsed) : std::nullopt;
}

}  // namespace

std::optional<Precision> precisionOf(mlir::Operation* op) {
  return enumAttribute<Precision>(op, kPrecisionAttribute);
}

void setPrecision(mlir::Operation* op, Precision precision) {
  op->setAttr(kPrecisionAttribute, mlir::Builder(op).getStringAttr(toString(precision)));
}

std::optional<RangeChoice> rangeChoiceOf(mlir::Operation* op) {
  const std::optional<RangeMethod> method = enumAttribute<RangeMethod>(op, kMethodAttribute);
  if (!method) {
    return std::nullopt;
  }
  RangeChoice choice{*method};
  if (const auto percentile = op->getAttrOfType<mlir::FloatAttr>(kPercentileAttribute)) {
    choice.percentile = percentile.getValueAsDouble();
  }
  return choice;
}

void setRangeChoice(mlir::Operation* op, const RangeChoice& choice) {
  mlir::Builder builder(op);
  op->setAttr(kMethodAttribute, builder.getStringAttr(toString(choice.method)));
  op->setAttr(kPercentileAttribute, builder.getF64FloatAttr(choice.percentile));
}

std::optional<Range> rangeOf(mlir::Value value, RangeKind kind) {
  const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value);
  const auto range = mlir::dyn_cast_if_present<mlir::DenseF32ArrayAttr>(
      argument ? ownerOf(argument).getArgAttr(argument.getArgNumber(), nameOf(kind))
               : value.getDefiningOp()->getAttr(nameOf(kind)));
  if (!range || range.size() != 2 || !std::isfinite(range[0]) || !std::isfinite(range[1])) {
    return std::nullopt;
  }
  return Range{range[0], range[1]};
}

void setRange(mlir::Value value, Range range, RangeKind kind) {
  const auto attribute = mlir::DenseF32ArrayAttr::get(value.getContext(), {range.low, range.high});
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(value)) {
    ownerOf(argument).setArgAttr(argument.getArgNumber(), nameOf(kind), attribute);
  } else {
    value.getDefiningOp()->setAttr(nameOf(kind), attribute);
  }
}

void clearRanges(mlir::func::FuncOp function) {
  for (const llvm::StringRef name : {nameOf(RangeKind::narrow), nameOf(RangeKind::wide),
                                     kMethodAttribute.data(), kPercentileAttribute.data()}) {
    for (unsigned index = 0; index < function.getNumArguments(); ++index) {
      function.removeArgAttr(index, name);
    }
    for (mlir::Operation& op : function.getOps()) {
      op.removeAttr(name);
    }
  }
}

}  // namespace quench::quantization
