// Registers the dialect, and holds its generated code.
#include "ir/dialect.h"

#include "llvm/ADT/TypeSwitch.h"
#include "mlir/IR/DialectImplementation.h"

namespace quench::nn {
namespace {

/// MLIR's own form for a bare list keeps seven digits, and an f32 may need nine.
void printScales(mlir::AsmPrinter& printer, mlir::DenseF32ArrayAttr scales) {
  printer << '[';
  llvm::interleaveComma(scales.asArrayRef(), printer,
                        [&](float scale) { printer.printFloat(llvm::APFloat(scale)); });
  printer << ']';
}

/// Some floats print as their bits, which MLIR's own parser would take for those of a double.
mlir::FailureOr<mlir::DenseF32ArrayAttr> parseScales(mlir::AsmParser& parser) {
  llvm::SmallVector<float, 2> scales;
  const auto parseScale = [&] {
    llvm::APFloat scale(0.0F);
    const mlir::ParseResult outcome = parser.parseFloat(llvm::APFloat::IEEEsingle(), scale);
    bool inexact = false;
    scale.convert(llvm::APFloat::IEEEsingle(), llvm::APFloat::rmNearestTiesToEven, &inexact);
    scales.push_back(scale.convertToFloat());
    return outcome;
  };
  if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square, parseScale)) {
    return mlir::failure();
  }
  return mlir::DenseF32ArrayAttr::get(parser.getContext(), scales);
}

}  // namespace
}  // namespace quench::nn

// clang-format off
#include "ir/dialect.cpp.inc"
#include "ir/interfaces.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/attributes.cpp.inc"
// clang-format on

namespace quench::nn {

void NNDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "ir/ops.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "ir/attributes.cpp.inc"
      >();
}

mlir::Operation* NNDialect::materializeConstant(mlir::OpBuilder& builder, mlir::Attribute value,
                                                mlir::Type type, mlir::Location location) {
  return ConstantOp::create(builder, location, type, mlir::cast<mlir::ElementsAttr>(value));
}

std::unique_ptr<mlir::MLIRContext> makeContext() {
  auto context = std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED);
  context->loadDialect<NNDialect, mlir::func::FuncDialect>();
  context->printOpOnDiagnostic(false);
  return context;
}

mlir::Attribute DimsAttr::parse(mlir::AsmParser& parser, mlir::Type) {
  ops::Shape shape;
  const auto parseDim = [&]() -> mlir::ParseResult {
    const llvm::SMLoc where = parser.getCurrentLocation();
    if (shape.size() == ops::kMaxRank) {
      return parser.emitError(where) << "the rank is above the limit of " << ops::kMaxRank;
    }
    std::string expression;
    if (failed(parser.parseOptionalString(&expression))) {
      int64_t value = 0;
      const mlir::ParseResult outcome = parser.parseInteger(value);
      shape.push_back(value);
      return outcome;
    }
    const Result<ops::Dim> dim = ops::Dim::parse(expression);
    if (!dim.ok()) {
      return parser.emitError(where) << dim.error().message();
    }
    shape.push_back(*dim);
    return mlir::success();
  };
  if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::LessGreater, parseDim)) {
    return {};
  }
  return get(parser.getContext(), shape);
}

void DimsAttr::print(mlir::AsmPrinter& printer) const {
  printer << '<';
  llvm::interleaveComma(getShape(), printer, [&](const ops::Dim& dim) {
    const char* quote = dim.isConstant() ? "" : "\"";
    printer << text(quote, dim, quote);
  });
  printer << '>';
}

}  // namespace quench::nn

llvm::hash_code quench::ops::hash_value(const Shape& shape) {
  return llvm::hash_value(text(shape));
}
