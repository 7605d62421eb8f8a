#include <numeric>

#include "tests/kernels/weighted.h"

namespace quench::testing {
namespace {

using enum ops::ElementType;
using ops::ElementType;
using ops::Extents;
using ops::ValueId;

std::optional<ops::Rescale> rescaleFor(WorkedGraph& worked, ElementType element) {
  return element == i8 ? std::optional(randomRescale(worked, 1, {})) : std::nullopt;
}

void expectWeightedAgrees(WorkedGraph& worked, const ops::Op& op, ValueId input,
                          const Extents& weights, std::string_view family) {
  appendEpilogue(worked, worked.applyWeighted(op, input, weights));
  if (worked.between(0, 2) > 0) {
    worked.packWeights();
  }
  expectKernelAgrees(worked, family, kExactly,
                     {ops::Algorithm::direct, static_cast<ops::Chunks>(worked.between(0, 2))});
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

TEST(Convolution, AgreesWhenDeepWindowsAreSliced) {
  sweep(4, [](WorkedGraph& worked, ElementType element) {
    ops::Window window = ops::Window::dense(2);
    window.padding = ops::Padding::same_upper;
    const auto size = worked.oneOf<int64_t>({1, 3});
    window.dilations[1] = worked.between(1, 2);
    const int64_t inputs = size == 1 ? 333 : 21;
    expectWeightedAgrees(worked, ops::Conv{window, 1, rescaleFor(worked, element)},
                         worked.input(element, {1, 7, 9, inputs}), {147, size, size, inputs},
                         "conv");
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

TEST(Depthwise, AgreesOnAnyWindow) {
  sweep(100, [](WorkedGraph& worked, ElementType element) {
    Sliding sliding(worked, 40);
    const int64_t channels = edgyChannels(worked);
    sliding.setChannels(channels, 1, 1);
    expectWeightedAgrees(worked, ops::Conv{sliding.window, channels, rescaleFor(worked, element)},
                         worked.input(element, sliding.input), sliding.weights, "depthwise");
  });
}

TEST(Depthwise, AgreesOnSquareWindows) {
  sweep(60, [](WorkedGraph& worked, ElementType element) {
    const auto size = worked.oneOf<int64_t>({3, 3, 5});
    ops::Window window = ops::Window::dense(2);
    window.strides = {worked.oneOf({1, 1, 1, 2}), worked.oneOf({1, 1, 2})};
    window.dilations = ops::Ints(2, worked.oneOf({1, 1, 2}));
    window.padding = worked.oneOf({ops::Padding::same_upper, ops::Padding::same_lower});
    const auto channels = worked.oneOf<int64_t>({3, 8, 15, 16, 17, 32, 40, 64, 72, 128, 150});
    expectWeightedAgrees(
        worked, ops::Conv{window, channels, rescaleFor(worked, element)},
        worked.input(element, {1, worked.between(1, 7), worked.between(1, 27), channels}),
        {channels, size, size, 1}, "depthwise");
  });
}

// A kernel may keep the sums of 48 pixels at a time, and carry its window from one lot to the next.
TEST(Depthwise, AgreesOnLongRowsInEveryResultType) {
  forEachSeed(36, [](WorkedGraph& worked, int seed) {
    const int64_t stride = 1 + seed % 2;
    ops::Window window = ops::Window::dense(2);
    window.strides = {stride, stride};
    window.padsBefore = {1, worked.between(0, 3)};
    window.padsAfter = {1, worked.between(0, 3)};
    const ElementType result = std::array{i8, i16, f32}[seed % 3];
    const ops::Rescale rescale{
        {worked.zeroPoint()}, {}, result, result == f32 ? 0 : worked.zeroPoint()};
    const auto channels = worked.oneOf<int64_t>({16, 24, 35});
    const int64_t width = stride * (worked.oneOf({46, 94}) + worked.between(0, 4));
    worked.applyWeighted(ops::Conv{window, channels, rescale},
                         worked.input(i8, {1, 3, width, channels}), {channels, 3, 3, 1});
    expectKernelAgrees(worked, "depthwise");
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

TEST(MatMul, AgreesWithBroadcastBatchesAndAnEpilogue) {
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
    appendEpilogue(worked, worked.apply(op, {left, right}));
    expectKernelAgrees(worked, "matmul");
  });
}

}  // namespace
}  // namespace quench::testing
