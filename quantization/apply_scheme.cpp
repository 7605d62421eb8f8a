#include "quantization/apply_scheme.h"

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/channel_classes.h"
#include "quantization/float_weights.h"
#include "quantization/requests.h"
#include "quantization/scheme_weights.h"

namespace quench::quantization {
namespace {

/// `value ∘ vector` along the last axis, in float, right after `value`.
mlir::Value emitPerChannel(ops::BinaryKind kind, mlir::Value value,
                           const std::vector<float>& vector, mlir::Location location) {
  mlir::OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  ops::Extents shape(nn::shapeOf(value).size(), 1);
  shape.back() = std::ssize(vector);
  const mlir::Value result =
      nn::emit(builder, location, ops::Binary{kind},
               {value, nn::constant(builder, location, ops::Tensor::of(shape, vector))});
  setPrecision(result.getDefiningOp(), Precision::f32);
  return result;
}

/// Records a value's factors, and after a curved activation applies them.
mlir::Value equalized(mlir::Value value, const ChannelMap& map, bool followsActivation) {
  mlir::Operation* op = value.getDefiningOp();
  const mlir::Location location = nn::withChannelFactors(op->getLoc(), map.factors);
  if (!followsActivation) {
    op->setLoc(location);
    return value;
  }
  const mlir::Value product = emitPerChannel(ops::BinaryKind::mul, value, map.factors, location);
  value.replaceAllUsesExcept(product, product.getDefiningOp());
  op->setLoc(nn::withoutTensorName(op->getLoc()));
  setPrecision(op, Precision::f32);
  return product;
}

void foldIntoNorm(mlir::Operation* norm, const ChannelMap& map) {
  ops::Tensor scale(*nn::constantOf(norm->getOperand(1)));
  ops::Tensor bias(*nn::constantOf(norm->getOperand(2)));
  for (auto [channel, factor, term] : llvm::enumerate(scale.as<float>(), bias.as<float>())) {
    factor *= map.factor(channel);
    term = (term - map.shift(channel)) * map.factor(channel);
  }
  nn::replaceConstantOperand(norm->getOpOperand(1), std::move(scale));
  nn::replaceConstantOperand(norm->getOpOperand(2), std::move(bias));
  norm->setLoc(map.shifts.empty() ? nn::withChannelFactors(norm->getLoc(), map.factors)
                                  : nn::withoutTensorName(norm->getLoc()));
}

/// Gives the readers the mapped value, and leaves the other users what they had.
mlir::Value smoothed(mlir::Value value, const ChannelMap& map,
                     llvm::ArrayRef<mlir::Operation*> readers) {
  const auto isReader = [&](mlir::Operation* user) { return llvm::is_contained(readers, user); };
  auto norm = value.getDefiningOp<nn::NormOp>();
  if (norm && llvm::all_of(value.getUsers(), isReader) &&
      llvm::all_of(norm->getOperands().drop_front(), nn::constantOf)) {
    foldIntoNorm(norm, map);
    return value;
  }
  for (mlir::Operation* user : value.getUsers()) {
    // The scheme has no range for the value as it was.
    if (mlir::isa<nn::Quantizable>(user) && !isReader(user)) {
      setPrecision(user, Precision::f32);
    }
  }
  const mlir::Location location = nn::withoutTensorName(value.getLoc());
  mlir::Value result = value;
  if (!map.factors.empty()) {
    result = emitPerChannel(ops::BinaryKind::mul, result, map.factors, location);
  }
  if (!map.shifts.empty()) {
    std::vector<float> terms;
    for (const auto [channel, shift] : llvm::enumerate(map.shifts)) {
      terms.push_back(-shift * map.factor(channel));
    }
    result = emitPerChannel(ops::BinaryKind::add, result, terms, location);
  }
  for (mlir::Operation* reader : readers) {
    reader->setOperand(0, result);
  }
  return result;
}

std::vector<mlir::Value> apply(mlir::func::FuncOp function, const Scheme& scheme,
                               bool roundsWeights) {
  const Numbering numbering(function);
  // These two can be asked only while the weights are still floats.
  std::vector<bool> followsActivation;
  std::vector<llvm::SmallVector<mlir::Operation*>> readers;
  for (const mlir::Value value : numbering.tensors()) {
    followsActivation.push_back(isCurvedActivation(value));
    readers.push_back(llvm::filter_to_vector(usersInOrder(value), hasFloatWeights));
  }

  const SchemeWeights weights(function, numbering, scheme);
  for (const auto [op, layer] : llvm::zip_equal(numbering.ops(), scheme.layers)) {
    if (mlir::isa<nn::Quantizable, nn::GatherOp>(op)) {
      setPrecision(op, layer.precision);
    }
    if (roundsWeights && weights.bitsOf(op) > 0) {
      setWeights(op, weights.chosen(op));
    } else if (weights.isMapped(op)) {
      setWeights(op, weights.mapped(op));
    }
  }

  std::vector<mlir::Value> values = numbering.tensors().vec();
  for (auto [index, value, tensor] : llvm::enumerate(values, scheme.tensors)) {
    if (!tensor.equalization.isIdentity()) {
      value = equalized(value, tensor.equalization, followsActivation[index]);
    } else if (!tensor.smoothing.isIdentity()) {
      value = smoothed(value, tensor.smoothing, readers[index]);
    }
    if (tensor.range) {
      setRange(value, *tensor.range);
    }
    if (tensor.wideRange) {
      setRange(value, *tensor.wideRange, RangeKind::wide);
    }
  }
  nn::releaseDeadBlobs(function->getParentOp());
  return values;
}

}  // namespace

void applyScheme(mlir::func::FuncOp function, const Scheme& scheme) {
  apply(function, scheme, /*roundsWeights=*/true);
}

std::vector<mlir::Value> mapChannels(mlir::func::FuncOp function, const Scheme& scheme) {
  return apply(function, scheme, /*roundsWeights=*/false);
}

}  // namespace quench::quantization
