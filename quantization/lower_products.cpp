// Other quantizers write products that no integer op takes as they are. Each pattern here rewrites
// one such product, exactly, into a float op on the operands that an integer op does take.
#include <numeric>

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/integer_weights.h"
#include "quantization/lowering.h"
#include "quantization/scaling.h"
#include "transforms/passes.h"

namespace quench::quantization {
namespace {

using ops::BinaryKind;
using ops::ElementType;

/// Emits ops that have the node name of one op.
struct Emitter {
  mlir::OpBuilder& builder;
  mlir::Location location;

  Emitter(mlir::OpBuilder& builder, mlir::Operation* op)
      : builder(builder), location(nn::withoutTensorName(op->getLoc())) {}

  mlir::Value operator()(const ops::Op& spec, mlir::ValueRange operands) const {
    return nn::emit(builder, location, spec, operands);
  }
  mlir::Value constant(ops::Tensor tensor) const {
    return nn::constant(builder, location, std::move(tensor));
  }
  /// `value ∘ vector`, where the vector is a scalar or lies along the last axis.
  mlir::Value perChannel(BinaryKind kind, mlir::Value value, mlir::Value vector) const {
    ops::Shape shape(nn::shapeOf(value).size(), 1);
    shape.back() = ops::elementCount(nn::shapeOf(vector));
    return (*this)(ops::Binary{kind}, {value, (*this)(ops::Reshape{shape}, vector)});
  }
};

/// A dequantize of i8 with one scale and zero point, which need not be constants.
nn::DequantizeOp perTensorSourceOf(mlir::Value real) {
  auto op = real.getDefiningOp<nn::DequantizeOp>();
  return op && nn::shapeOf(op.getScale()).empty() &&
                 nn::typeOf(op.getInput()).element == ElementType::i8
             ? op
             : nullptr;
}

bool isAllZeros(mlir::Value bias) {
  const std::optional<ops::TensorView> values = nn::constantOf(bias);
  return values && values->element == ElementType::f32 &&
         llvm::all_of(values->as<float>(), std::logical_not());
}

//===-- Weights with zero points --------------------------------------------------------------===//

/// Each row along the last axis becomes `parts` rows side by side, which add up to it.
ops::Tensor spread(std::span<const int16_t> weights, ops::Extents shape, int64_t parts) {
  const int64_t depth = shape.back();
  shape.back() *= parts;
  ops::Tensor result(ElementType::i8, shape);
  int8_t* next = result.as<int8_t>().data();
  for (; !weights.empty(); weights = weights.subspan(depth)) {
    for (int64_t part = 0; part < parts; ++part) {
      for (const int16_t weight : weights.first(depth)) {
        *next++ = static_cast<int8_t>(floorDiv(weight + part, parts));
      }
    }
  }
  return result;
}

/// Takes the zero points off the weights. Where that leaves nine bits, each weight becomes a sum of
/// smaller ones and each input channel is repeated. With groups, float is faster than that.
mlir::LogicalResult centreWeights(nn::Quantizable op, mlir::PatternRewriter& rewriter) {
  nn::DequantizeOp input = perTensorSourceOf(op->getOperand(0));
  const auto weights = input ? IntegerWeights::of(op) : std::nullopt;
  if (!weights || weights->isSymmetric()) {
    return mlir::failure();
  }
  const std::vector<int16_t> centred = weights->centred();
  const auto [lowest, highest] = std::ranges::minmax(centred);
  const int64_t parts = std::max({ceilDiv(highest, INT8_MAX), ceilDiv(-lowest, -INT8_MIN), 1L});
  const ops::Extents shape = nn::constantOf(weights->values)->shape;
  const ops::Shape inputShape = nn::shapeOf(input);
  if (parts > 1 && inputShape.back() != shape.back()) {
    return mlir::failure();
  }
  const Emitter emit(rewriter, op);
  const mlir::Value repeated = emit(ops::Concat{std::ssize(inputShape) - 1},
                                    llvm::SmallVector<mlir::Value>(parts, input.getInput()));
  return nn::replace(
      rewriter, op, nn::specOf(op),
      {emit(input.spec(), {repeated, input.getScale(), input.getZeroPoint()}),
       emit(ops::Dequantize{0}, {emit.constant(spread(centred, shape, parts)),
                                 emit.constant(ops::Tensor::of({shape[0]}, weights->scales)),
                                 emit.constant({ElementType::i8, {shape[0]}})}),
       op->getOperand(2)});
}

//===-- Dynamic quantization ------------------------------------------------------------------===//

/// As for a constant scale, `op(dequantize(x))` becomes `dequantize(op(x))`.
mlir::LogicalResult sinkRunTimeScaling(nn::Quantizable op, mlir::PatternRewriter& rewriter) {
  nn::DequantizeOp input = perTensorSourceOf(op->getOperand(0));
  if (!input || parametersOf(input) || !mlir::isa<nn::ReshapeOp, nn::TransposeOp>(*op)) {
    return mlir::failure();
  }
  const mlir::Value moved = Emitter(rewriter, op)(nn::specOf(op), input.getInput());
  return nn::replace(rewriter, op, input.spec(), {moved, input.getScale(), input.getZeroPoint()});
}

/// Takes the pads out of a convolution's window, as the op that adds them beforehand. There is none
/// if they depend on a symbolic size.
std::optional<ops::Pad> takePads(nn::ConvOp op, ops::Window& window) {
  const ops::Shape input = nn::shapeOf(op.getInput());
  if (window.padding != ops::Padding::given && !ops::isStatic(input)) {
    return std::nullopt;
  }
  const ops::Extents weights = ops::extentsOf(nn::shapeOf(op.getWeights()));
  const ops::WindowGeometry geometry = ops::resolveWindow(
      window, ops::spatialAxes(weights), ops::extentsOf(input), ops::extentsOf(nn::shapeOf(op)));
  const size_t rank = window.strides.size();
  ops::Pad pad{ops::Shape(input.size(), 0), ops::Shape(input.size(), 0)};
  for (const auto& [index, axis] : llvm::enumerate(std::span(geometry).last(rank))) {
    pad.before[index + 1] = axis.padBefore;
    pad.after[index + 1] = axis.padAfter;
  }
  window = {window.strides, window.dilations, ops::Ints(rank, 0), ops::Ints(rank, 0)};
  return pad;
}

/// With a scale `s` and a zero point `z` that are known only at run time, the product with weights
/// `w` is `(Σ x·w − z·Σ w) · s + bias`, as long as the padding holds `z`.
mlir::LogicalResult factorOutScaling(nn::Quantizable op, mlir::PatternRewriter& rewriter) {
  nn::DequantizeOp input = perTensorSourceOf(op->getOperand(0));
  if (!input || (nn::constantOf(input.getScale()) && nn::constantOf(input.getZeroPoint()))) {
    return mlir::failure();
  }
  const auto weights = IntegerWeights::of(op);
  if (!weights || !weights->isSymmetric() || mlir::isa<nn::ConvTransposeOp>(*op)) {
    return mlir::failure();
  }
  const Emitter emit(rewriter, op);
  ops::Op spec = nn::specOf(op);
  mlir::Value integers = input.getInput();
  if (auto conv = mlir::dyn_cast<nn::ConvOp>(*op)) {
    const std::optional<ops::Pad> pad = takePads(conv, std::get<ops::Conv>(spec).window);
    if (!pad) {
      return mlir::failure();
    }
    integers = emit(*pad, {integers, input.getZeroPoint()});
  }
  std::vector<float> sums = weights->scales;
  for (auto [channel, sum] : llvm::enumerate(sums)) {
    const std::span<const int8_t> row = weights->row(channel);
    sum *= static_cast<float>(std::accumulate(row.begin(), row.end(), int64_t{0}));
  }
  const ops::Extents channels{std::ssize(sums)};
  const mlir::Value excess =
      emit.perChannel(BinaryKind::mul, emit.constant(ops::Tensor::of(channels, sums)),
                      emit(ops::Cast{ElementType::f32}, input.getZeroPoint()));
  mlir::Value result = emit(spec, {emitDequantize(rewriter, op.getLoc(), integers, {}),
                                   op->getOperand(1), emit.constant({ElementType::f32, channels})});
  result = emit.perChannel(BinaryKind::sub, result, excess);
  result = emit.perChannel(BinaryKind::mul, result, input.getScale());
  if (!isAllZeros(op->getOperand(2))) {
    result = emit.perChannel(BinaryKind::add, result, op->getOperand(2));
  }
  rewriter.replaceOp(op, result);
  return mlir::success();
}

//===-- Products that give plain integers -----------------------------------------------------===//

/// Whether `value` holds 8-bit integers minus their zero points, as f32 or as i32.
bool holdsDifferences(mlir::Value value) {
  mlir::Operation* op = value.getDefiningOp();
  if (mlir::isa_and_present<nn::ReshapeOp, nn::TransposeOp, nn::CastOp>(op)) {
    const ElementType element = nn::typeOf(value).element;
    return (element == ElementType::f32 || element == ElementType::i32) &&
           holdsDifferences(op->getOperand(0));
  }
  auto dequantize = mlir::dyn_cast_if_present<nn::DequantizeOp>(op);
  const auto scales = dequantize ? nn::constantOf(dequantize.getScale()) : std::nullopt;
  return scales && nn::typeOf(dequantize.getInput()).element == ElementType::i8 &&
         llvm::all_of(scales->as<float>(), [](float scale) { return scale == 1; });
}

/// Such a value without its casts.
mlir::Value asFloats(mlir::Value value, mlir::OpBuilder& builder) {
  mlir::Operation* op = value.getDefiningOp();
  if (mlir::isa<nn::DequantizeOp>(op)) {
    return value;
  }
  const mlir::Value input = asFloats(op->getOperand(0), builder);
  return mlir::isa<nn::CastOp>(op) ? input : Emitter(builder, op)(nn::specOf(op), input);
}

/// An i32 product that goes on as floats is an integer op's f32 result. The importer writes it as a
/// matmul in i32 or, where that is exact, as the cast of a float product.
mlir::LogicalResult productToFloats(nn::CastOp op, mlir::PatternRewriter& rewriter) {
  auto inner = op.getInput().getDefiningOp<nn::CastOp>();
  auto product = (inner ? inner : op).getInput().getDefiningOp<nn::CoreOp>();
  if (op.spec().to != ElementType::f32 || nn::typeOf(op.getInput()).element != ElementType::i32 ||
      !product || !product->hasOneUse() || !op.getInput().hasOneUse()) {
    return mlir::failure();
  }
  const ops::Op spec = nn::specOf(product);
  auto operands = llvm::to_vector(product->getOperands());
  const bool onlyMultiplies =
      ops::hasWeights(spec) ? isAllZeros(operands[2]) : std::holds_alternative<ops::MatMul>(spec);
  if (!onlyMultiplies || !holdsDifferences(operands[0]) || !holdsDifferences(operands[1])) {
    return mlir::failure();
  }
  for (mlir::Value& factor : llvm::MutableArrayRef(operands).take_front(2)) {
    factor = asFloats(factor, rewriter);
  }
  const mlir::Location location = nn::mergeLocations({product.getLoc(), op.getLoc()});
  rewriter.replaceOp(op, nn::emit(rewriter, location, spec, operands));
  return mlir::success();
}

}  // namespace

void addPlainProductPatterns(mlir::RewritePatternSet& patterns) {
  patterns.add(productToFloats);
  transforms::addQuantizedConstantPatterns(patterns);
}

void addProductPatterns(mlir::RewritePatternSet& patterns) {
  transforms::addInterfacePattern(patterns, centreWeights);
  transforms::addInterfacePattern(patterns, sinkRunTimeScaling);
  transforms::addInterfacePattern(patterns, factorOutScaling);
}

}  // namespace quench::quantization
