// The microkernels of elementwise ops.
#pragma once

#include "kernels/microkernels/common.h"
#include "ops/op.h"

namespace quench::kernels {

struct MapInput {
  const std::byte* data;
  int64_t pitch;
  /// Whether a row's one element stands for all its columns.
  bool repeats;
};

struct MapParameters {
  /// A unary op's alpha and beta, or the scales of a quantized op.
  float factors[2];
  int32_t zeroPoints[2];
  Finish finish;
  const std::byte* table;
};

/// The result may take the exact place of an input.
struct MapCall {
  MapInput inputs[2];
  Destination result;
  int64_t rows;
  int64_t columns;
};

using MapFunction = void (*)(const MapCall&, const MapParameters&);

struct ElementwiseKernels {
  /// These two are for f32, and give null for a kind that they lack.
  MapFunction (*unary)(ops::UnaryKind);
  MapFunction (*binary)(ops::BinaryKind);
  MapFunction rescaledAdd;
  MapFunction rescaledMultiply;
  MapFunction quantize;
  MapFunction dequantize;
  MapFunction clampBytes;
  MapFunction lesserBytes;
  MapFunction greaterBytes;
  /// That of AVX-512 needs VBMI as well.
  MapFunction lookUpBytes;
  MapFunction lookUpFloats;
};

template <InstructionSet>
void installElementwise(ElementwiseKernels& table);

}  // namespace quench::kernels
