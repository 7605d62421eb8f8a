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
    expectKernelAgrees(worked, kernels::isActivation(kind) ? "elementwise" : "reference");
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
