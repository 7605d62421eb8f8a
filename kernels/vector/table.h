// The one list of microkernels, instantiated for an instruction set's vectors.
#pragma once

#include "kernels/vector/depthwise.h"
#include "kernels/vector/elementwise.h"
#include "kernels/vector/movement.h"
#include "kernels/vector/products.h"
#include "kernels/vector/reductions.h"
#include "kernels/vector/winograd.h"

namespace quench::kernels {
namespace {

template <class V>
Microkernels instantiate(const char* name, MapFunction lookUpBytes) {
  return {
      .name = name,
      .lanes = V::kLanes,
      .dotDepth = V::kDotDepth,
      .multiply = {multiply<FloatSums<V>>, multiply<IntegerSums<V>>},
      .depthwise = {depthwise<FloatSums<V>>, depthwise<IntegerSums<V>>},
      .winograd = {{winogradInput<V, 2>, winogradOutput<V, 2>},
                   {winogradInput<V, 4>, winogradOutput<V, 4>}},
      .stage = stage<V>,
      .stageStacked = stageStacked<V>,
      .unary = findUnary<V>,
      .binary = findBinary<V>,
      .rescaledAdd = mapRescaled<V, ops::BinaryKind::add>,
      .rescaledMultiply = mapRescaled<V, ops::BinaryKind::mul>,
      .quantize = quantize<V>,
      .dequantize = dequantize<V>,
      .clampBytes = clampBytes<V>,
      .lesserBytes = selectBytes<V, ops::BinaryKind::min>,
      .greaterBytes = selectBytes<V, ops::BinaryKind::max>,
      .lookUpBytes = lookUpBytes,
      .lookUpFloats = lookUp<float>,
      .maximum = {reduceWindows<V, FloatMaximum<V>>, byteMaximum<V>},
      .sum = {reduceWindows<V, FloatSum<V>>, reduceWindows<V, ByteSum<V>>},
      .softmax = softmax<V>,
      .norm = norm<V>,
      .blend = {blend<V, float>, blend<V, int8_t>},
      .copy = copy<V>,
      .pick = pick<V>,
  };
}

}  // namespace
}  // namespace quench::kernels
