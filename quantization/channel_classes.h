// Finds the channels of activations that can be multiplied by a positive factor for free.
//
// An op with weights can scale any of its output channels, and undo a scale on any input channel.
// Between two such ops, the factor must pass unchanged through everything else, as it does through
// ReLU, pooling and concat. Channels that an op adds or interleaves need the same factor: they are
// one class. A class that reaches any other op, or an output, is pinned to the factor one.
//
// No factor passes through a curved activation such as SiLU. But new classes can start after one,
// at a price: it must then run in float on the accumulator, and not as a table.
#pragma once

#include <vector>

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/MapVector.h"

#include "ir/dialect.h"

namespace quench::quantization {

/// The length of the last axis, or zero if that is missing or not static.
int64_t channelCount(mlir::Value value);

/// Whether `value` is the result of a curved activation, at which classes start.
bool isCurvedActivation(mlir::Value value);

/// The channels are the last axis.
class ChannelClasses {
 public:
  static constexpr unsigned kPinned = 0;

  explicit ChannelClasses(mlir::func::FuncOp function);

  size_t count() const { return classes_.getNumClasses(); }
  /// In program order, each value with a channel that is not pinned, and the class of each channel.
  const llvm::MapVector<mlir::Value, std::vector<unsigned>>& values() const { return values_; }

 private:
  std::vector<unsigned> classesOf(mlir::Value value) const;
  void start(mlir::Value value);
  void pin(mlir::Value value);
  /// The classes of the op's result, if factors pass through it.
  std::optional<std::vector<unsigned>> passThrough(nn::CoreOp op);
  std::optional<std::vector<unsigned>> merge(mlir::ValueRange operands);

  llvm::IntEqClasses classes_{1};
  unsigned made_ = 1;
  llvm::MapVector<mlir::Value, std::vector<unsigned>> values_;
};

}  // namespace quench::quantization
