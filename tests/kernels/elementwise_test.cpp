#include "kernels/elementary.h"
#include "tests/kernels/harness.h"

namespace quench::testing {
namespace {

using enum ops::ElementType;
using ops::ElementType;
using ops::Extents;
using ops::ValueId;

/// Noise over many magnitudes, with the values at which formulas change scattered through it.
ops::Tensor hardFloats(WorkedGraph& worked, const Extents& shape) {
  ops::Tensor tensor = worked.noise(f32, shape);
  for (float& value : tensor.as<float>()) {
    value = worked.between(0, 4) > 0
                ? value * worked.oneOf({0.01F, 1.0F, 1.0F, 5.0F, 50.0F})
                : worked.oneOf({0.0F, -0.0F, 0.3F, 0.5F, -1.5F, 2.5F, -86.5F, 88.7F, 89.0F, 1e-40F,
                                8388609.0F, 3e38F, -3e38F, INFINITY, -INFINITY, NAN});
  }
  return tensor;
}

Extents randomShape(WorkedGraph& worked) {
  return {worked.between(1, 2), worked.between(1, 3), worked.between(1, 5), edgyChannels(worked)};
}

Extents withSomeAxesRepeated(WorkedGraph& worked, Extents shape) {
  const bool repeats = worked.between(0, 1) == 0;
  for (int64_t& extent : shape) {
    extent = repeats && worked.between(0, 2) > 0 ? 1 : extent;
  }
  return shape;
}

TEST(Unary, EveryActivationAgreesOnHardValues) {
  for (size_t index = 0; index < enumNames(ops::UnaryKind{}).size(); ++index) {
    const auto kind = static_cast<ops::UnaryKind>(index);
    SCOPED_TRACE(toString(kind));
    WorkedGraph worked;
    worked.apply(ops::Unary{kind, 0.2F, 0.6F}, {worked.input(hardFloats(worked, {40, 53}))});
    using enum ops::UnaryKind;
    const bool isTuned =
        kernels::isActivation(kind) || kind == log || kind == floor || kind == ceil;
    expectKernelAgrees(worked, isTuned ? "elementwise" : "reference");
  }
}

TEST(Unary, ClampAgreesAtEveryWidth) {
  sweep(30, [](WorkedGraph& worked, ElementType element) {
    const ops::Unary clamp{ops::UnaryKind::clamp, worked.oneOf({-INFINITY, -50.7F, -1.0F}),
                           worked.oneOf({0.5F, 99.9F, 300.0F})};
    worked.apply(clamp, {worked.input(element, randomShape(worked))});
    expectKernelAgrees(worked, "elementwise");
  });
}

TEST(Binary, AgreesUnderAnyBroadcast) {
  using enum ops::BinaryKind;
  sweep(120, [](WorkedGraph& worked, ElementType element) {
    ops::Binary op{worked.oneOf({add, sub, mul, div, min, max, prelu})};
    if (element == i8 && op.kind != min && op.kind != max) {
      op = worked.between(0, 1)
               ? ops::Binary{add, randomRescale(worked, 2, {0.5F, worked.oneOf({-0.37F, 1.0F})})}
               : ops::Binary{mul, randomRescale(worked, 2, {0.0078125F})};
    }
    const Extents shape = randomShape(worked);
    const auto operand = [&] {
      const Extents own = withSomeAxesRepeated(worked, shape);
      return worked.input(element == f32 ? hardFloats(worked, own) : worked.noise(i8, own));
    };
    worked.apply(op, {operand(), operand()});
    expectKernelAgrees(worked, "elementwise");
  });
}

TEST(Binary, AgreesOnManyShortRowsAgainstOne) {
  sweep(20, [](WorkedGraph& worked, ElementType element) {
    const int64_t channels = worked.oneOf({2, 8, 21, 88});
    ops::Binary op{ops::BinaryKind::sub};
    if (element == i8) {
      op = {ops::BinaryKind::add, randomRescale(worked, 2, {0.5F, -0.25F})};
    }
    std::vector operands{worked.input(element, {2, 1100 / channels + 257, channels}),
                         worked.input(element, {2, 1, channels})};
    std::swap(operands[0], operands[worked.between(0, 1)]);
    worked.apply(op, operands);
    expectKernelAgrees(worked, "elementwise");
  });
}

TEST(Binary, AgreesOnScalarsOfRankZero) {
  WorkedGraph worked;
  worked.apply(ops::Binary{ops::BinaryKind::div}, {worked.input(f32, {}), worked.input(f32, {})});
  expectKernelAgrees(worked, "elementwise");
}

TEST(Lookup, AgreesAtEveryWidth) {
  sweep(40, [](WorkedGraph& worked, ElementType entries) {
    worked.apply(ops::Lookup{}, {worked.input(i8, randomShape(worked)),
                                 worked.constant(worked.noise(entries, {256}))});
    expectKernelAgrees(worked, "elementwise");
  });
}

TEST(Conversion, QuantizeAndDequantizeAgreeOnHardValues) {
  sweep(30, [](WorkedGraph& worked, ElementType element) {
    const Extents shape = randomShape(worked);
    const ValueId input =
        worked.input(element == f32 ? hardFloats(worked, shape) : worked.noise(i8, shape));
    worked.apply(element == f32 ? ops::Op(ops::Quantize{}) : ops::Dequantize{},
                 {input, worked.scalar(worked.oneOf({1.0F, 0.013F})),
                  worked.scalar(static_cast<int8_t>(worked.zeroPoint()))});
    expectKernelAgrees(worked, "elementwise");
  });
}

TEST(Conversion, QuantizeRoundsAsDivisionDoesAroundEveryTie) {
  WorkedGraph scales;
  for (int trial = 0; trial < 24; ++trial) {
    // A significand of all ones is the hard case for a reciprocal.
    const float significand =
        trial == 0 ? 0x1.fffffep0F : 1 + scales.between(0, 1 << 23) * 0x1p-23F;
    const float scale = std::ldexp(significand, static_cast<int>(scales.between(-59, 58)));
    std::vector<float> values;
    for (int tie = -32768 + trial; tie < 32768; tie += std::abs(tie) < 200 ? 1 : 23) {
      const float nearest = (static_cast<float>(tie) + 0.5F) * scale;
      values.insert(values.end(), {std::nextafter(nearest, -INFINITY), nearest,
                                   std::nextafter(nearest, INFINITY)});
    }
    WorkedGraph worked;
    worked.apply(ops::Quantize{}, {worked.input(ops::Tensor::of({std::ssize(values)}, values)),
                                   worked.scalar(scale), worked.scalar<int16_t>(0)});
    expectKernelAgrees(worked, "elementwise");
  }
}

/// Appends a random op on `x`, which is f32, and then what it takes to get back to f32.
ValueId appendRandomOps(WorkedGraph& worked, ValueId x, const std::vector<ValueId>& earlier) {
  using enum ops::UnaryKind;
  const Extents shape = worked.tensors[x].shape();
  const ElementType stored = worked.oneOf({i8, i16, u8, f16});
  const auto convert = [&](const ops::Op& op, ValueId value) {
    if (stored == f16) {
      return worked.apply(ops::Cast{value == x ? f16 : f32}, {value});
    }
    return worked.apply(op, {value, worked.scalar(worked.oneOf({1.0F, 0.013F, 3e-4F})),
                             worked.constant(worked.noise(stored, {}))});
  };
  const auto other = [&] {
    switch (worked.between(0, 3)) {
      case 0:
        return earlier[worked.between(0, std::ssize(earlier) - 1)];
      case 1:
        return convert(ops::Dequantize{}, worked.input(stored, shape));
      case 2:
        return worked.input(f32, {1, 1, 1, shape.back()});
      default:
        return worked.input(hardFloats(worked, withSomeAxesRepeated(worked, shape)));
    }
  };
  const int64_t choice = worked.between(0, 9);
  if (choice < 5) {
    using enum ops::BinaryKind;
    std::vector operands{x, other()};
    std::swap(operands[0], operands[worked.between(0, 1)]);
    return worked.apply(ops::Binary{worked.oneOf({add, add, mul, mul, sub})}, operands);
  }
  if (choice == 5) {
    const ops::Compare compare{static_cast<ops::CompareKind>(worked.between(0, 2))};
    const ValueId condition = worked.apply(compare, {x, other()});
    return worked.apply(ops::Select{}, {condition, other(), x});
  }
  if (choice < 8 || stored == u8) {
    return worked.apply(ops::Unary{worked.oneOf({clamp, clamp, silu, gelu, hard_swish, tanh}),
                                   -0.5F, worked.oneOf({6.0F, INFINITY})},
                        {x});
  }
  ValueId narrow = convert(ops::Quantize{}, x);
  if (stored != f16 && worked.between(0, 1) == 0) {
    narrow = worked.apply(ops::Unary{clamp, -70.5F, 1000}, {narrow});
  }
  return convert(ops::Dequantize{}, narrow);
}

TEST(Chain, AgreesOnRandomOpsTypesAndBroadcasts) {
  sweep(150, [](WorkedGraph& worked, ElementType element) {
    Extents shape = randomShape(worked);
    // Now and then there are several tiles, down or across.
    shape[worked.between(2, 3)] *= worked.oneOf({1, 1, 1, 20});
    std::vector values{element == f32 ? worked.input(hardFloats(worked, shape))
                                      : worked.apply(ops::Cast{f32}, {worked.input(i8, shape)})};
    for (int64_t left = worked.between(1, 6); left > 0; --left) {
      values.push_back(appendRandomOps(worked, values.back(), values));
    }
    expectKernelAgrees(worked, "elementwise");
  });
}

TEST(Fallback, TakesPitchedTensorsOfAnyType) {
  WorkedGraph worked;
  worked.apply(ops::Binary{ops::BinaryKind::mul},
               {worked.input(i16, {3, 4, 5}), worked.input(i16, {3, 1, 5})});
  for (int layout = 0; layout < 4; ++layout) {
    expectKernelAgrees(worked, "reference");
  }
}

}  // namespace
}  // namespace quench::testing
