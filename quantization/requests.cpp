#include "quantization/requests.h"

namespace quench::quantization {
namespace {

constexpr llvm::StringLiteral kPrecisionAttribute = "nn.precision";
constexpr llvm::StringLiteral kMethodAttribute = "nn.method";
constexpr llvm::StringLiteral kPercentileAttribute = "nn.percentile";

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

void clearRequests(mlir::Operation* op) {
  for (const llvm::StringRef name : {kPrecisionAttribute, kMethodAttribute, kPercentileAttribute}) {
    op->removeAttr(name);
  }
}

}  // namespace quench::quantization
