// The weights of a float op, where they are i8 constants behind a dequantize.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/dialect.h"

namespace quench::quantization {

struct IntegerWeights {
  /// The constant, with the output channels first.
  mlir::Value values;
  /// One of each for each output channel.
  std::vector<float> scales;
  std::vector<int8_t> zeroPoints;

  /// Matches an op with weights that have one scale, or one for each output channel.
  static std::optional<IntegerWeights> of(mlir::Operation* op);

  bool isSymmetric() const { return llvm::all_of(zeroPoints, std::logical_not()); }
  /// The weights of one output channel.
  std::span<const int8_t> row(size_t channel) const;
  /// Each weight minus its zero point.
  std::vector<int16_t> centred() const;
};

/// What an integer op adds to its sums, and what a step of each sum stands for.
struct IntegerBias {
  std::vector<int32_t> steps;
  std::vector<float> scales;

  /// The rounded bias of a float op with these weights, if it is constant and fits.
  static std::optional<IntegerBias> of(mlir::Operation* op, const IntegerWeights& weights,
                                       float inputScale);
};

}  // namespace quench::quantization
