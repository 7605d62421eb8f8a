// Ops on quantized tensors. Each becomes a float op between explicit dequantize and quantize ops,
// which is the form that calibration produces too, and that one pass turns into integer ops.
#include "frontend/builder.h"
#include "frontend/operators/products.h"
#include "frontend/operators/table.h"
#include "frontend/operators/windows.h"

namespace quench::frontend {
namespace {

using ops::UnaryKind;

/// How the integers of a tensor stand for floats.
struct Scaling {
  /// A scalar, a vector along `axis`, or a tensor that broadcasts.
  Value scale;
  /// Of the scale's shape, and of the integers' type.
  Value zeroPoint;
  int64_t axis;

  /// A zero point that is left out is a zero of type `element`.
  Scaling(Value givenScale, Value givenZeroPoint, ElementType element, int64_t axis = 1)
      : scale(cast(givenScale.builder().widen(givenScale), ElementType::f32)),
        zeroPoint(givenZeroPoint ? givenZeroPoint : cast(filled(scale, 0), element)),
        axis(axis) {
    for (Value* part : {&scale, &zeroPoint}) {
      *part = part->size() == 1 ? reshape(*part, {}) : *part;
    }
    const Dims shape = (scale.rank() == 0 ? zeroPoint : scale).shape();
    scale = broadcast(scale, shape);
    zeroPoint = broadcast(zeroPoint, shape);
  }

  /// Repeats each entry along the axis over its block of `x`.
  Scaling inBlocks(Value x, int64_t blockSize) const {
    require(blockSize > 0 && scale.rank() == x.rank() && x.rank() > 0, "a scale of shape ",
            scale.shape(), " does not suit blocks of ", blockSize, " in ", x.shape());
    const Value blocks = iota(x.builder(), x.dim(axis)) / static_cast<double>(blockSize);
    return {gather(scale, blocks, axis), gather(zeroPoint, blocks, axis), zeroPoint.element(),
            axis};
  }

  Value dequantize(Value x) const {
    if (scale.rank() > 1) {
      return (cast(x, ElementType::f32) - cast(zeroPoint, ElementType::f32)) * scale;
    }
    return emit(ops::Dequantize{axisIn(x)}, {x, scale, zeroPoint});
  }

  Value quantize(Value x) const {
    if (scale.rank() > 1) {
      return cast(unary(UnaryKind::round, x / scale) + cast(zeroPoint, ElementType::f32),
                  zeroPoint.element());
    }
    return emit(ops::Quantize{axisIn(x)}, {x, scale, zeroPoint});
  }

  int64_t axisIn(Value x) const { return scale.rank() == 0 ? 0 : x.axis(axis); }
};

/// The input at `index`, with its scale and zero point in the two inputs that follow.
Value dequantized(const Node& node, size_t index, int64_t axis = 1) {
  const Value x = node.input(index);
  return Scaling(node.input(index + 1), node.optionalInput(index + 2), x.element(), axis)
      .dequantize(x);
}

/// With the scale at input `index` and the zero point after it. The type defaults to the first
/// input's.
Value quantized(const Node& node, size_t index, Value y) {
  return Scaling(node.input(index), node.optionalInput(index + 1), node.input(0).element())
      .quantize(y);
}

/// An i32 bias has the product of the input's and the weights' scales.
Value dequantizedBias(Value bias, Value inputScale, Value weightScale) {
  return bias ? Scaling(inputScale * weightScale, {}, bias.element(), -1).dequantize(bias) : bias;
}

Scaling linearScaling(const Node& node, ElementType element) {
  const Scaling scaling(node.input(1), node.optionalInput(2), element, node.integer("axis", 1));
  const int64_t blockSize = node.integer("block_size", 0);
  if (blockSize != 0 && scaling.scale.rank() > 0) {
    return scaling.inBlocks(node.input(0), blockSize);
  }
  require(scaling.scale.rank() <= 1, "a scale of shape ", scaling.scale.shape(),
          " needs a 'block_size'");
  return scaling;
}

ElementType outputType(const Node& node, ElementType fallback) {
  return node.flag("output_dtype") ? node.elementType("output_dtype") : fallback;
}

Values importQuantizeLinear(const Node& node) {
  return {linearScaling(node, outputType(node, ElementType::u8))
              .quantize(cast(node.input(0), ElementType::f32))};
}

Values importDequantizeLinear(const Node& node) {
  const Value y = linearScaling(node, node.input(0).element()).dequantize(node.input(0));
  return {outputType(node, node.input(1).element()) == ElementType::f16 ? node.builder().narrow(y)
                                                                        : y};
}

Values importQLinearConv(const Node& node) {
  const Value bias = dequantizedBias(node.optionalInput(8), node.input(1), node.input(4));
  return {quantized(node, 6, convolve(node, dequantized(node, 0), dequantized(node, 3, 0), bias))};
}

Values importQLinearMatMul(const Node& node) {
  return {quantized(node, 6, matmul(dequantized(node, 0, -2), dequantized(node, 3, -1)))};
}

//===-- Products that give plain integers -----------------------------------------------------===//

/// An operand of ConvInteger or MatMulInteger, minus its zero point.
Value centred(Value x, Value zeroPoint, int64_t axis) {
  return Scaling(filled(x, 1), zeroPoint, x.element(), axis).dequantize(x);
}

/// A float holds every integer up to 2^24, so it sums this many products of 8-bit differences
/// exactly.
constexpr int64_t kMaxExactTerms = (1 << 24) / (255 * 255);

/// Whether every sum over 8-bit inputs is exact in f32. `weights` has a row for each sum.
bool sumsExactly(Value weights, Value zeroPoint) {
  if (weights.dim(1).bounds().high <= kMaxExactTerms) {
    return true;
  }
  Value terms = cast(weights, ElementType::i64);
  if (zeroPoint) {
    terms = terms - reshape(cast(zeroPoint, ElementType::i64), {zeroPoint.size(), 1});
  }
  const std::optional<double> worst =
      reduce(ops::ReduceKind::max, reduce(ops::ReduceKind::sum, abs(terms), {1}), {0}).scalar();
  return worst && *worst * 255 <= 0x1p24;
}

Values importMatMulInteger(const Node& node) {
  const Value b = node.input(1);
  const Value left = centred(node.input(0), node.optionalInput(2), -2);
  const Value right = centred(b, node.optionalInput(3), -1);
  if (b.rank() == 2 && sumsExactly(transpose(b, {1, 0}), node.optionalInput(3))) {
    return {cast(matmul(left, right), ElementType::i32)};
  }
  return {matmul(cast(left, ElementType::i32), cast(right, ElementType::i32))};
}

/// Halves the input channels of each group until the sums are exact.
Value convolveIntegers(const Node& node, Value x, Value weights) {
  if (sumsExactly(toMatrix(weights, 1), node.optionalInput(3))) {
    return cast(convolve(node, centred(x, node.optionalInput(2), 1),
                         centred(weights, node.optionalInput(3), 0), {}),
                ElementType::i32);
  }
  const int64_t channels = weights.extent(1);
  require(channels > 1 && channels <= ops::kMaxWindowExtent, "the sums over weights of shape ",
          weights.shape(), " are too large to compute exactly");
  const auto part = [&](int64_t first, int64_t count) {
    Dims shape = x.shape();
    shape[x.axis(1)] = node.integer("group");
    shape.insert(shape.begin() + 2, channels);
    const Value some = slice(reshape(x, shape), 2, first, count);
    shape.erase(shape.begin() + 2);
    shape[1] = shape[1] * count;
    return convolveIntegers(node, reshape(some, shape), slice(weights, 1, first, count));
  };
  const Value lower = part(0, channels / 2);
  return lower + part(channels / 2, channels - channels / 2);
}

Values importConvInteger(const Node& node) {
  return {convolveIntegers(node, node.input(0), node.input(1))};
}

//===-- com.microsoft -------------------------------------------------------------------------===//

template <ops::BinaryKind Kind>
Values importQLinearBinary(const Node& node) {
  return {quantized(node, 6, binary(Kind, dequantized(node, 0), dequantized(node, 3)))};
}

Values importQLinearSigmoid(const Node& node) {
  return {quantized(node, 3, unary(UnaryKind::sigmoid, dequantized(node, 0)))};
}

Values importQLinearLeakyRelu(const Node& node) {
  return {quantized(node, 3,
                    unary(UnaryKind::leaky_relu, dequantized(node, 0), node.real("alpha", 0.01F)))};
}

Values importQLinearSoftmax(const Node& node) {
  const Value x = dequantized(node, 0);
  const int64_t axis = x.axis(node.integer("axis", -1));
  const Value y = node.integer("opset") < 13
                      ? reshape(emit(ops::Softmax{1}, {toMatrix(x, axis)}), x.shape())
                      : emit(ops::Softmax{axis}, {x});
  return {quantized(node, 3, y)};
}

template <bool Global>
Values importQLinearAveragePool(const Node& node) {
  const int64_t channels = node.flag("channels_last") ? -1 : 1;
  const Value x = moveAxis(dequantized(node, 0), channels, 1);
  const Value y = Global ? reduce(ops::ReduceKind::mean, x, axesBetween(2, x.rank()))
                         : pool(node, ops::PoolKind::average, x);
  return {quantized(node, 3, moveAxis(y, 1, channels))};
}

Values importQLinearConcat(const Node& node) {
  Values parts;
  for (size_t index = 2; index < node.inputs().size(); index += 3) {
    parts.push_back(dequantized(node, index));
  }
  return {Scaling(node.input(0), node.input(1), node.input(1).element())
              .quantize(concat(parts, node.integer("axis")))};
}

/// Without a scale for the output, that is float. `alpha` scales the bias too.
Values importQGemm(const Node& node) {
  const Value bias =
      dequantizedBias(node.optionalInput(6), node.input(1) * node.real("alpha", 1), node.input(4));
  const Value y =
      gemm(node, dequantized(node, 0), dequantized(node, 3, node.flag("transB") ? 0 : 1), bias);
  return {node.optionalInput(7) ? quantized(node, 7, y) : y};
}

Values importMatMulIntegerToFloat(const Node& node) {
  const auto operand = [&](size_t index) {
    const Value x = node.input(index);
    return Scaling(node.input(index + 2), node.optionalInput(index + 4), x.element(), -1)
        .dequantize(x);
  };
  const Value y = matmul(operand(0), operand(1));
  return {node.optionalInput(6) ? y + node.input(6) : y};
}

/// To u8, over the range of the values and zero.
Scaling dynamicScaling(Value x) {
  const auto extreme = [&](ops::ReduceKind kind) {
    return reshape(reduce(kind, x, axesBetween(0, x.rank())), {});
  };
  const Value low = min(extreme(ops::ReduceKind::min), filled(x, 0));
  const Value range = max(extreme(ops::ReduceKind::max), filled(x, 0)) - low;
  const Value scale = select(isZero(range), filled(x, 1), range / 255);
  return {scale, cast(unary(UnaryKind::round, -low / scale), ElementType::u8), ElementType::u8};
}

Values importDynamicQuantizeLinear(const Node& node) {
  const Scaling scaling = dynamicScaling(node.input(0));
  return {scaling.quantize(node.input(0)), scaling.scale, scaling.zeroPoint};
}

Values importDynamicQuantizeMatMul(const Node& node) {
  const Scaling scaling = dynamicScaling(node.input(0));
  const Value y =
      matmul(scaling.dequantize(scaling.quantize(node.input(0))), dequantized(node, 1, -1));
  return {node.optionalInput(4) ? y + node.input(4) : y};
}

}  // namespace

Operators quantizedOperators() {
  constexpr std::string_view kWidths = "No 2-bit, 4-bit or 8-bit float types";
  return {
      {"ConvInteger", importConvInteger},
      {"DequantizeLinear", importDequantizeLinear, kWidths, Halves::kept},
      {"DynamicQuantizeLinear", importDynamicQuantizeLinear},
      {"MatMulInteger", importMatMulInteger},
      {"QLinearConv", importQLinearConv},
      {"QLinearMatMul", importQLinearMatMul},
      {"QuantizeLinear", importQuantizeLinear, kWidths},
      {"com.microsoft.DequantizeLinear", importDequantizeLinear, kWidths, Halves::kept},
      {"com.microsoft.DynamicQuantizeMatMul", importDynamicQuantizeMatMul},
      {"com.microsoft.MatMulIntegerToFloat", importMatMulIntegerToFloat},
      {"com.microsoft.QGemm", importQGemm},
      {"com.microsoft.QLinearAdd", importQLinearBinary<ops::BinaryKind::add>},
      {"com.microsoft.QLinearAveragePool", importQLinearAveragePool<false>},
      {"com.microsoft.QLinearConcat", importQLinearConcat},
      {"com.microsoft.QLinearGlobalAveragePool", importQLinearAveragePool<true>},
      {"com.microsoft.QLinearLeakyRelu", importQLinearLeakyRelu},
      {"com.microsoft.QLinearMul", importQLinearBinary<ops::BinaryKind::mul>},
      {"com.microsoft.QLinearSigmoid", importQLinearSigmoid},
      {"com.microsoft.QLinearSoftmax", importQLinearSoftmax},
      {"com.microsoft.QuantizeLinear", importQuantizeLinear, kWidths},
  };
}

}  // namespace quench::frontend
