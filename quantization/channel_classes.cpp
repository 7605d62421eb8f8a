#include "quantization/channel_classes.h"

#include <numeric>

#include "ir/constants.h"
#include "quantization/float_weights.h"

namespace quench::quantization {
namespace {

/// Whether `op(s * x)` is `s * op(x)` for positive factors `s` along the last axis, where `x` is
/// the first operand and the op keeps that axis's length.
bool commutesWithFactors(nn::CoreOp op, const ops::Op& spec) {
  if (const auto* unary = std::get_if<ops::Unary>(&spec)) {
    // A limit other than zero does move with the factor. But no channel is scaled past the range of
    // its tensor, so it moves only to where the quantizer would saturate anyway.
    return unary->kind == ops::UnaryKind::leaky_relu ||
           (unary->kind == ops::UnaryKind::clamp && unary->alpha <= 0 && unary->beta >= 0);
  }
  if (const auto* pad = std::get_if<ops::Pad>(&spec)) {
    return pad->mode != ops::PadMode::constant || nn::scalarOf(op->getOperand(1)) == 0;
  }
  if (const auto* reduce = std::get_if<ops::Reduce>(&spec)) {
    using enum ops::ReduceKind;
    return llvm::is_contained({sum, mean, min, max}, reduce->kind);
  }
  if (const auto* resize = std::get_if<ops::Resize>(&spec)) {
    return resize->scales.back() == 0 || resize->scales.back() == 1;
  }
  if (const auto* transpose = std::get_if<ops::Transpose>(&spec)) {
    return transpose->permutation.back() + 1 == std::ssize(transpose->permutation);
  }
  return mlir::isa<nn::PoolOp, nn::ReshapeOp, nn::BroadcastOp>(*op);
}

}  // namespace

int64_t channelCount(mlir::Value value) {
  const ops::Shape shape = nn::shapeOf(value);
  return !shape.empty() && shape.back().isConstant() ? shape.back().value() : 0;
}

bool isCurvedActivation(mlir::Value value) {
  auto op = value.getDefiningOp<nn::UnaryOp>();
  return op && !commutesWithFactors(op, op.spec()) && op.getInput().hasOneUse() &&
         hasFloatWeights(op.getInput().getDefiningOp());
}

ChannelClasses::ChannelClasses(mlir::func::FuncOp function) {
  for (mlir::Operation& op : function.getOps()) {
    auto core = mlir::dyn_cast<nn::CoreOp>(op);
    if (hasFloatWeights(&op)) {
      start(op.getResult(0));
    } else if (core && isCurvedActivation(op.getResult(0))) {
      pin(op.getOperand(0));
      start(op.getResult(0));
    } else if (auto passed = core ? passThrough(core) : std::nullopt) {
      values_[op.getResult(0)] = *std::move(passed);
    } else {
      llvm::for_each(op.getOperands(), std::bind_front(&ChannelClasses::pin, this));
    }
  }
  classes_.compress();
  values_.remove_if([&](auto& entry) {
    llvm::transform(entry.second, entry.second.begin(), [&](unsigned id) { return classes_[id]; });
    return llvm::all_of(entry.second, [](unsigned id) { return id == kPinned; });
  });
}

std::vector<unsigned> ChannelClasses::classesOf(mlir::Value value) const {
  const auto* found = values_.find(value);
  return found != values_.end() ? found->second : std::vector(channelCount(value), kPinned);
}

void ChannelClasses::start(mlir::Value value) {
  std::vector<unsigned> fresh(channelCount(value));
  std::iota(fresh.begin(), fresh.end(), made_);
  made_ += fresh.size();
  classes_.grow(made_);
  values_[value] = std::move(fresh);
}

void ChannelClasses::pin(mlir::Value value) {
  for (const unsigned id : values_.lookup(value)) {
    classes_.join(kPinned, id);
  }
}

std::optional<std::vector<unsigned>> ChannelClasses::merge(mlir::ValueRange operands) {
  std::vector<unsigned> first = classesOf(operands.front());
  if (!llvm::all_of(operands,
                    [&](mlir::Value other) { return channelCount(other) == std::ssize(first); })) {
    return std::nullopt;
  }
  for (const mlir::Value other : operands.drop_front()) {
    for (const auto [left, right] : llvm::zip(first, classesOf(other))) {
      classes_.join(left, right);
    }
  }
  return first;
}

std::optional<std::vector<unsigned>> ChannelClasses::passThrough(nn::CoreOp op) {
  const auto isTracked = [&](mlir::Value value) { return values_.contains(value); };
  if (llvm::none_of(op->getOperands(), isTracked) || channelCount(op->getResult(0)) == 0) {
    return std::nullopt;
  }
  const ops::Op spec = nn::specOf(op);
  const mlir::Value input = op->getOperand(0);
  const int64_t channels = channelCount(op->getResult(0));
  std::vector<unsigned> result;
  if (const auto* concat = std::get_if<ops::Concat>(&spec)) {
    if (concat->axis + 1 != std::ssize(nn::shapeOf(input))) {
      return merge(op->getOperands());
    }
    for (const mlir::Value part : op->getOperands()) {
      llvm::append_range(result, classesOf(part));
    }
  } else if (const auto* slice = std::get_if<ops::Slice>(&spec);
             slice && slice->starts.back().isConstant()) {
    const std::vector<unsigned> all = classesOf(input);
    for (int64_t channel = 0; channel < channels; ++channel) {
      result.push_back(all[slice->starts.back().value() + channel * slice->steps.back()]);
    }
  } else if (const auto* binary = std::get_if<ops::Binary>(&spec)) {
    using enum ops::BinaryKind;
    if (llvm::is_contained({add, sub, min, max}, binary->kind)) {
      return merge(op->getOperands());
    }
    // One operand of a product carries the factors: the map, rather than the gate that scales it.
    const bool swapped = binary->kind == mul && input.getType() != op->getResultTypes()[0];
    if ((binary->kind == mul || binary->kind == prelu) &&
        channelCount(op->getOperand(swapped)) == channels) {
      pin(op->getOperand(!swapped));
      result = classesOf(op->getOperand(swapped));
    }
  } else if (channelCount(input) == channels && commutesWithFactors(op, spec)) {
    result = classesOf(input);
  }
  return std::ssize(result) == channels ? std::optional(result) : std::nullopt;
}

}  // namespace quench::quantization
