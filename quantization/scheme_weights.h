// What a scheme makes of the weights of the float model that it is for.
#pragma once

#include "quantization/integer_plan.h"
#include "quantization/numbering.h"
#include "quantization/scheme.h"

namespace quench::quantization {

/// The fewest steps that a 16-bit input is meant to keep on each side of zero, whatever the bias.
inline constexpr int32_t kLeastWideLimit = 4096;

IntegerPlan planOf(mlir::func::FuncOp function, const Numbering& numbering,
                   std::span<const LayerScheme> layers);

class SchemeWeights {
 public:
  /// The numbering and the scheme must outlive it.
  SchemeWeights(mlir::func::FuncOp function, const Numbering& numbering, const Scheme& scheme);

  /// 8 or 4, or 0 for an op that has no weights or keeps them as floats.
  int bitsOf(mlir::Operation* op) const;
  /// Whether a map of its input or result changes the op's weights.
  bool isMapped(mlir::Operation* op) const;
  FloatWeights mapped(mlir::Operation* op) const;
  /// Fitted to the moments, or without them to nearest. See `Rounding`.
  QuantizedWeights rounded(mlir::Operation* op, const InputMoments* moments = nullptr,
                           double allowedGrowth = 0) const;
  /// The scheme's own if they have the right number of bits, or else rounded to nearest.
  QuantizedWeights chosen(mlir::Operation* op) const;

 private:
  const TensorScheme& tensor(mlir::Value value) const {
    return scheme_.tensors[numbering_.indexOf(value)];
  }
  const LayerScheme& layer(mlir::Operation* op) const {
    return scheme_.layers[numbering_.indexOf(op)];
  }
  float inputScaleOf(mlir::Operation* op) const;

  const Numbering& numbering_;
  const Scheme& scheme_;
  IntegerPlan plan_;
};

}  // namespace quench::quantization
