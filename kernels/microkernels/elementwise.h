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

/// How elements stand for real numbers. An integer `q` is `(q - zeroPoint) * scale`.
struct Encoding {
  ops::ElementType element = ops::ElementType::f32;
  int32_t zeroPoint = 0;
  float scale = 1;
};

/// The commonest run of elementwise ops, `encode(clamp(activate(decode(x)) * factor + addend))`, in
/// which any step may be missing and each rounds as its op does. It decodes f32, f16, i16, i8 and
/// u8, and encodes all but the last. The factor is f32, and with an activation all inputs are.
struct Formula {
  /// Their positions among a call's inputs.
  static constexpr size_t kFactor = 1;
  static constexpr size_t kAddend = 2;

  Encoding input;
  Encoding addend;
  /// An integer takes its zero point and limits from the `Finish`.
  Encoding result;
  bool multiplies = false;
  bool adds = false;
  bool clamps = false;
  /// By the result's scale.
  bool divides = false;
  float low = -__builtin_inff();
  float high = __builtin_inff();
  /// Of the result's scale.
  float reciprocal = 1;
};

inline constexpr size_t kMapInputs = 3;

struct MapParameters {
  /// A unary op's alpha and beta, or the scales of a quantized op.
  float factors[2];
  int32_t zeroPoints[2];
  Finish finish;
  const std::byte* table;
  Formula formula;
};

/// The result may take the exact place of an input whose elements have the same size.
struct MapCall {
  MapInput inputs[kMapInputs];
  Destination result;
  int64_t rows;
  int64_t columns;
};

using MapFunction = void (*)(const MapCall&, const MapParameters&);

struct ElementwiseKernels {
  /// These four are for f32, and give null for a kind that they lack.
  MapFunction (*unary)(ops::UnaryKind);
  MapFunction (*binary)(ops::BinaryKind);
  MapFunction (*compare)(ops::CompareKind);
  MapFunction (*activatedFormula)(ops::UnaryKind);
  /// With no activation.
  MapFunction formula;
  /// Between two f32.
  MapFunction select;
  MapFunction rescaledAdd;
  MapFunction rescaledMultiply;
  MapFunction clampBytes;
  MapFunction lesserBytes;
  MapFunction greaterBytes;
  /// That of AVX-512 needs VBMI as well.
  MapFunction lookUpBytes;
  MapFunction lookUpFloats;
};

template <InstructionSet>
void installElementwise(ElementwiseKernels& table);
template <InstructionSet>
void installFormulas(ElementwiseKernels& table);

}  // namespace quench::kernels
