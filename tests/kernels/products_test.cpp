#include <numeric>

#include "tests/kernels/harness.h"

namespace quench::testing {
namespace {

using enum ops::ElementType;
using ops::ElementType;
using ops::Extents;
using ops::ValueId;

std::optional<ops::Rescale> rescaleFor(WorkedGraph& worked, ElementType element) {
  return element == i8 ? std::optional(randomRescale(worked, 1, {})) : std::nullopt;
}

/// A window that fits, and the shapes around it with their channels left at one.
struct Sliding {
  ops::Window window;
  Extents input;
  Extents weights{1};

  Sliding(WorkedGraph& worked, int64_t widest) : input{worked.oneOf<int64_t>({1, 1, 2})} {
    for (int64_t left = worked.oneOf({1, 2, 2, 2}); left > 0; --left) {
      const auto size = worked.oneOf<int64_t>({1, 2, 3, 3, 3, 5, 7});
      window.strides.push_back(worked.oneOf({1, 1, 1, 2, 2, 3}));
      window.dilations.push_back(worked.oneOf({1, 1, 1, 2, 4}));
      const int64_t reach = (size - 1) * window.dilations.back() + 1;
      const bool pads = worked.between(0, 3) > 0;
      window.padsBefore.push_back(pads ? worked.between(0, reach / 2 + 1) : 0);
      window.padsAfter.push_back(pads ? worked.between(0, reach / 2 + 1) : 0);
      const int64_t least = reach - window.padsBefore.back() - window.padsAfter.back();
      input.push_back(std::max<int64_t>(least, 1) + worked.between(0, left == 1 ? widest : 5));
      weights.push_back(size);
    }
    input.push_back(1);
    weights.push_back(1);
  }

  void setChannels(int64_t groups, int64_t groupInputs, int64_t groupOutputs) {
    input.back() = groups * groupInputs;
    weights.front() = groups * groupOutputs;
    weights.back() = groupInputs;
  }
};

/// Fuses up to three elementwise ops behind the last result.
void appendEpilogue(WorkedGraph& worked, ValueId carried) {
  const ElementType element = worked.tensors[carried].element();
  const Extents shape = worked.tensors[carried].shape();
  for (int64_t left = worked.between(0, 3); left > 0; --left) {
    const int64_t choice = worked.between(0, 2);
    if (choice == 0) {
      const ops::Unary clamp{ops::UnaryKind::clamp, element == i8 ? -70.5F : -0.5F,
                             element == i8 ? worked.oneOf({90.5F, 1000.0F}) : 1.5F};
      carried = worked.apply(clamp, {carried});
    } else if (choice == 1 && element == i8) {
      carried = worked.apply(ops::Lookup{}, {carried, worked.constant(worked.noise(i8, {256}))});
    } else if (choice == 1) {
      carried = worked.apply(ops::Unary{ops::UnaryKind::silu}, {carried});
    } else {
      Extents other = worked.between(0, 1) ? shape : Extents(shape.size(), 1);
      other.back() = worked.between(0, 1) ? shape.back() : other.back();
      ops::Binary binary{element == i8 ? ops::BinaryKind::add : ops::BinaryKind::sub};
      if (element == i8) {
        binary.rescale = {{worked.zeroPoint(), 3}, {0.5F, -0.3F}, i8, worked.zeroPoint()};
      }
      std::vector operands{carried, worked.input(element, other)};
      std::swap(operands[0], operands[worked.between(0, 1)]);
      carried = worked.apply(binary, operands);
    }
  }
  // Winograd's results are not exact, and a quantize would make that worse.
  if (element == f32 && worked.fixedOrder && worked.between(0, 2) == 0) {
    worked.apply(ops::Quantize{}, {carried, worked.scalar(0.02F),
                                   worked.constant(worked.noise(worked.oneOf({i8, i16}), {}))});
  }
}

void expectWeightedAgrees(WorkedGraph& worked, const ops::Op& op, ValueId input,
                          const Extents& weights, std::string_view family) {
  appendEpilogue(worked, worked.applyWeighted(op, input, weights));
  if (worked.between(0, 2) > 0) {
    worked.packWeights();
  }
  expectKernelAgrees(worked, family);
}

TEST(Convolution, AgreesOnAnyWindowAndGroups) {
  sweep(60, [](WorkedGraph& worked, ElementType element) {
    Sliding sliding(worked, 14);
    const auto groups = worked.oneOf<int64_t>({1, 1, 1, 2, 3});
    sliding.setChannels(groups, worked.oneOf({1, 2, 3, 4, 6, 12}),
                        groups == 1 ? edgyChannels(worked) + 1 : worked.oneOf({2, 5, 17}));
    expectWeightedAgrees(worked, ops::Conv{sliding.window, groups, rescaleFor(worked, element)},
                         worked.input(element, sliding.input), sliding.weights, "conv");
  });
}

TEST(Convolution, AgreesAcrossBandsAndChunks) {
  sweep(2, [](WorkedGraph& worked, ElementType element) {
    ops::Window window = ops::Window::dense(2);
    window.strides[0] = worked.between(1, 2);
    window.padding = ops::Padding::same_upper;
    expectWeightedAgrees(worked, ops::Conv{window, 1, rescaleFor(worked, element)},
                         worked.input(element, {2, 23, 71, 1}), {36, 3, 3, 1}, "conv");
  });
}

TEST(Convolution, AgreesWhenPointwise) {
  sweep(60, [](WorkedGraph& worked, ElementType element) {
    const int64_t inputs = edgyChannels(worked) + 1;
    const ValueId input =
        worked.input(element, {1, worked.between(1, 3), worked.between(1, 14), inputs});
    expectWeightedAgrees(worked, ops::Conv{ops::Window::dense(2), 1, rescaleFor(worked, element)},
                         input, {edgyChannels(worked), 1, 1, inputs}, "conv");
  });
}

TEST(Convolution, LeavesInfiniteWeightsAndVariableWeightsToTheReference) {
  ops::Window window = ops::Window::dense(1);
  window.padsBefore = {1};
  for (const bool isConstant : {true, false}) {
    WorkedGraph worked;
    ops::Tensor weights = worked.noise(f32, {2, 2, 2});
    weights.as<float>()[0] = isConstant ? INFINITY : 1;
    worked.apply(ops::Conv{window}, {worked.input(f32, {1, 4, 2}),
                                     isConstant ? worked.constant(weights) : worked.input(weights),
                                     worked.constant(worked.noise(f32, {2}))});
    worked.packWeights();
    expectKernelAgrees(worked, "reference");
  }
}

TEST(Winograd, StaysAbove90DecibelsAtEveryEdge) {
  for (uint32_t seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(seed);
    WorkedGraph worked(seed * 7919);
    worked.fixedOrder = false;
    // A map of two rows takes the small tile.
    const bool isLarge = seed % 2 == 0;
    ops::Window window = ops::Window::dense(2);
    Extents shape{isLarge ? 2 : 4, isLarge ? worked.between(15, 16) : 2, worked.between(19, 20),
                  worked.oneOf({29, 32, 45})};
    for (size_t axis = 0; axis < 2; ++axis) {
      window.padsBefore[axis] = worked.between(0, isLarge ? 2 : 1);
      window.padsAfter[axis] = worked.between(0, 1);
      shape[axis + 1] += 2 - window.padsBefore[axis] - window.padsAfter[axis];
    }
    appendEpilogue(
        worked, worked.applyWeighted(ops::Conv{window}, worked.input(f32, shape),
                                     {isLarge ? worked.oneOf({29, 32, 70}) : 70, 3, 3, shape[3]}));
    worked.packWeights();
    expectKernelAgrees(worked, isLarge ? "winograd 4x4" : "winograd 2x2", 90);
  }
}

TEST(Depthwise, AgreesOnAnyWindow) {
  sweep(100, [](WorkedGraph& worked, ElementType element) {
    Sliding sliding(worked, 40);
    const int64_t channels = edgyChannels(worked);
    sliding.setChannels(channels, 1, 1);
    expectWeightedAgrees(worked, ops::Conv{sliding.window, channels, rescaleFor(worked, element)},
                         worked.input(element, sliding.input), sliding.weights, "depthwise");
  });
}

TEST(TransposedConvolution, AgreesOnAnyWindowAndGroups) {
  sweep(50, [](WorkedGraph& worked, ElementType element) {
    Sliding sliding(worked, 9);
    for (size_t axis = 0; axis < sliding.window.strides.size(); ++axis) {
      sliding.input[axis + 1] = worked.between(3, 8);
      sliding.window.padsBefore[axis] = worked.between(-2, 1);
      sliding.window.padsAfter[axis] = worked.between(-2, 1);
    }
    const auto groups = worked.oneOf<int64_t>({1, 1, 3});
    sliding.setChannels(groups, worked.oneOf({1, 3, 8}), worked.oneOf({1, 5, 18}));
    expectWeightedAgrees(worked,
                         ops::ConvTranspose{sliding.window, groups, rescaleFor(worked, element)},
                         worked.input(element, sliding.input), sliding.weights, "conv_transpose");
  });
}

TEST(Linear, AgreesFromOneRowToSeveralTiles) {
  sweep(40, [](WorkedGraph& worked, ElementType element) {
    const int64_t inputs = edgyChannels(worked);
    const int64_t rows = worked.between(0, 26);
    const ValueId input = worked.input(element, rows ? Extents{rows, inputs} : Extents{inputs});
    expectWeightedAgrees(worked, ops::Linear{rescaleFor(worked, element)}, input,
                         {edgyChannels(worked), inputs}, "linear");
  });
}

TEST(Linear, AgreesWhenWeightsOutgrowTheCache) {
  sweep(1, [](WorkedGraph& worked, ElementType element) {
    expectWeightedAgrees(worked, ops::Linear{rescaleFor(worked, element)},
                         worked.input(element, {2, 4200}), {70, 4200}, "linear");
  });
}

/// A `linear` on `inputs` with one weight everywhere, and the given bias and scale.
ValueId applyUniform(WorkedGraph& worked, const ops::Rescale& rescale, const ops::Tensor& inputs,
                     int8_t weight, float scale) {
  const int64_t depth = inputs.shape().back();
  return worked.apply(ops::Linear{rescale},
                      {worked.input(inputs),
                       worked.constant(ops::Tensor::of({1, depth}, std::vector(depth, weight))),
                       worked.constant(ops::Tensor::of<int32_t>({1}, {0})),
                       worked.constant(ops::Tensor::of<float>({1}, {scale}))});
}

TEST(Linear, NeverSaturatesAPartialSum) {
  for (const int8_t weight : {127, -128}) {
    WorkedGraph worked;
    const ValueId sum = applyUniform(
        worked, {{-128}, {}, f32}, ops::Tensor::of({64}, std::vector<int8_t>(64, 127)), weight, 1);
    EXPECT_EQ(worked.tensors[sum].as<float>()[0], weight > 0 ? 2072640 : -2088960);
    expectKernelAgrees(worked, "linear");
  }
}

TEST(Linear, RoundsTiesToEvenAndSaturatesUnderAnyZeroPoint) {
  std::vector<int8_t> ramp(256);
  std::iota(ramp.begin(), ramp.end(), INT8_MIN);
  for (const int32_t zeroPoint : {-128, -3, 0, 127}) {
    for (const float scale : {0.5F, 1.5F, 1e20F, INFINITY}) {
      WorkedGraph worked;
      applyUniform(worked, {{0}, {}, i8, zeroPoint}, ops::Tensor::of({256, 1}, ramp), 1, scale);
      expectKernelAgrees(worked, "linear");
    }
  }
}

TEST(MatMul, AgreesWithBroadcastBatches) {
  sweep(40, [](WorkedGraph& worked, ElementType element) {
    const int64_t depth = worked.oneOf({1, 3, 4, 13, 32});
    ops::MatMul op;
    if (element == i8) {
      op.rescale = randomRescale(worked, 2, {0.002F});
    }
    const ValueId left = worked.input(
        element, {worked.oneOf({1, 2}), worked.oneOf({1, 3}), worked.oneOf({1, 7, 50}), depth});
    const ValueId right =
        worked.input(element, {worked.oneOf({1, 2}), 1, depth, edgyChannels(worked)});
    worked.apply(op, {left, right});
    expectKernelAgrees(worked, "matmul");
  });
}

}  // namespace
}  // namespace quench::testing
