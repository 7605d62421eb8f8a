#include "tests/kernels/harness.h"

namespace quench::testing {
namespace {

using enum ops::ElementType;
using ops::ElementType;
using ops::Extents;

TEST(Pool, AgreesOnAnyWindow) {
  sweep(100, [](WorkedGraph& worked, ElementType element) {
    ops::Pool op{.kind = worked.oneOf({ops::PoolKind::max, ops::PoolKind::average}),
                 .ceilMode = worked.between(0, 1) == 0,
                 .countPadding = worked.between(0, 1) == 0};
    Extents shape{worked.between(1, 2)};
    for (int64_t left = worked.between(1, 2); left > 0; --left) {
      op.size.push_back(worked.between(1, 4));
      op.window.strides.push_back(worked.between(1, 3));
      op.window.dilations.push_back(worked.oneOf({1, 1, 2}));
      op.window.padsBefore.push_back(worked.between(0, 3));
      op.window.padsAfter.push_back(worked.between(0, 3));
      shape.push_back(worked.between(7, 10));
    }
    shape.push_back(edgyChannels(worked));
    if (element == i8 && op.kind == ops::PoolKind::average) {
      op.rescale = randomRescale(worked, 1, {worked.oneOf({1.0F, 1.7F})});
    }
    worked.apply(op, {worked.input(element, shape)});
    expectKernelAgrees(worked, "pool");
  });
}

TEST(Pool, TakesTheMaximumOfLargeWindowsAndOfI16) {
  sweep(20, [](WorkedGraph& worked, ElementType element) {
    ops::Pool op;
    for (int axis = 0; axis < 2; ++axis) {
      op.size.push_back(worked.oneOf({2, 5, 5, 9}));
      op.window.strides.push_back(worked.oneOf({1, 1, 2}));
      op.window.dilations.push_back(worked.oneOf({1, 1, 2}));
      op.window.padsBefore.push_back(worked.between(5, 6));
      op.window.padsAfter.push_back(worked.between(5, 6));
    }
    ops::Tensor input =
        worked.noise(worked.oneOf({element, element, i16}), {1, 7, 9, edgyChannels(worked)});
    if (input.element() == f32) {
      input.as<float>()[worked.between(0, input.size() - 1)] = NAN;
    }
    worked.apply(op, {worked.input(input)});
    expectKernelAgrees(worked, "pool");
  });
}

TEST(Reduce, PassesOverAnAxisOfSizeOne) {
  WorkedGraph worked;
  worked.apply(ops::Reduce{ops::ReduceKind::mean, {1, 3}}, {worked.input(f32, {5, 3, 1, 21})});
  expectKernelAgrees(worked, "reduce");
}

TEST(TopK, FindsTheFirstOfTheBestAmongTiesAndNans) {
  sweep(40, [](WorkedGraph& worked, ElementType element) {
    const int64_t rows = worked.between(1, 9);
    ops::Tensor input(f32, {rows, edgyChannels(worked)});
    const float rare = worked.oneOf({NAN, INFINITY, -INFINITY, -0.0F});
    const int64_t rarity = worked.oneOf({0, 3, 100});
    for (float& value : input.as<float>()) {
      value = worked.between(0, rarity) == 0 ? rare : static_cast<float>(worked.between(-9, 9));
    }
    applyWithAllResults(worked, ops::TopK{{rows, 1}, element == f32}, {worked.input(input)});
    expectKernelAgrees(worked, "top_k");
  });
}

TEST(Reduce, AgreesOverAnyNeighbouringAxes) {
  using enum ops::ReduceKind;
  sweep(80, [](WorkedGraph& worked, ElementType element) {
    ops::Reduce op{worked.oneOf({sum, mean, max}), {worked.between(0, 3)}};
    while (op.axes.back() < 3 && worked.between(0, 1) == 0) {
      op.axes.push_back(op.axes.back() + 1);
    }
    if (element == i8 && op.kind != max) {
      op.rescale = randomRescale(worked, 1, {0.5F});
    }
    worked.apply(op, {worked.input(element, {worked.between(1, 3), worked.between(1, 4),
                                             worked.between(1, 5), edgyChannels(worked)})});
    expectKernelAgrees(worked, "reduce");
  });
}

TEST(Softmax, AgreesAlongAnyAxis) {
  forEachSeed(60, [](WorkedGraph& worked, int) {
    const Extents shape{worked.between(1, 3), worked.oneOf({1, 5, 70}), edgyChannels(worked)};
    ops::Tensor input = worked.noise(f32, shape, 60);
    input.as<float>().back() = -INFINITY;
    input.as<float>().front() = worked.oneOf({0.0F, INFINITY, NAN, -3e38F});
    worked.apply(ops::Softmax{worked.oneOf({0, 1, 2, 2})}, {worked.input(input)});
    expectKernelAgrees(worked, "softmax");
  });
}

TEST(Norm, AgreesForAnyNumberAndLengthOfLines) {
  forEachSeed(60, [](WorkedGraph& worked, int) {
    const Extents shape{worked.between(1, 3), worked.oneOf({1, 5, 70}), edgyChannels(worked)};
    worked.apply(
        ops::Norm{worked.oneOf({ops::NormKind::layer, ops::NormKind::rms})},
        {worked.input(f32, shape), worked.input(f32, {shape[2]}), worked.input(f32, {shape[2]})});
    expectKernelAgrees(worked, "norm");
  });
}

TEST(Norm, HandsItsRowsToAFusedGroupAsSoftmaxDoes) {
  sweep(12, [](WorkedGraph& worked, ElementType element) {
    const Extents shape{worked.oneOf({1, 70, 300}), worked.oneOf({3, 16, 85})};
    const ops::ValueId x = worked.input(f32, shape);
    const bool isNorm = worked.between(0, 1) == 0;
    ops::ValueId y = isNorm ? worked.apply(ops::Norm{}, {x, worked.input(f32, {shape[1]}),
                                                         worked.input(f32, {shape[1]})})
                            : worked.apply(ops::Softmax{1}, {x});
    y = worked.apply(ops::Binary{ops::BinaryKind::mul}, {y, worked.input(f32, {1, shape[1]})});
    if (element == i8) {
      worked.apply(ops::Quantize{}, {y, worked.scalar(0.02F), worked.scalar<int8_t>(3)});
    }
    expectKernelAgrees(worked, isNorm ? "norm" : "softmax");
  });
}

TEST(Resize, AgreesInEveryModeWithChannelsFirstOrLast) {
  using enum ops::Interpolation;
  sweep(80, [](WorkedGraph& worked, ElementType element) {
    Extents input{worked.between(1, 2), worked.between(1, 5), worked.between(1, 5)};
    Extents result{input[0], worked.between(1, 9), worked.between(1, 9)};
    const bool channelsLast = worked.between(0, 3) > 0;
    const int64_t channels = channelsLast ? edgyChannels(worked) : 3;
    input.insert(channelsLast ? 3 : 1, channels);
    result.insert(channelsLast ? 3 : 1, channels);
    ops::Resize op{.interpolation = worked.oneOf({nearest, linear, linear, cubic}),
                   .shape = ops::shapeOf(result),
                   .scales = ops::Floats(4, 0),
                   .coordinates = static_cast<ops::Coordinates>(worked.between(0, 5)),
                   .rounding = static_cast<ops::NearestRounding>(worked.between(0, 3)),
                   .excludeOutside = worked.between(0, 1) == 0};
    if (element == i8 && op.interpolation != nearest) {
      op.rescale = randomRescale(worked, 1, {0.9F});
    }
    worked.apply(op, {worked.input(element, input)});
    expectKernelAgrees(worked, "resize");
  });
}

TEST(Resize, AgreesOnBytesAndWithAntialiasing) {
  sweep(40, [](WorkedGraph& worked, ElementType element) {
    const Extents input{1, worked.between(1, 30), worked.between(1, 30), worked.oneOf({1, 3, 19})};
    const int64_t width = worked.between(0, 2) == 0 ? input[2] : worked.between(1, 12);
    const ops::Resize op{
        .interpolation = worked.oneOf({ops::Interpolation::linear, ops::Interpolation::cubic}),
        .shape = {1, worked.between(1, 12), width, input[3]},
        .scales = ops::Floats(4, 0),
        .antialias = element != i8 || worked.between(0, 2) > 0};
    worked.apply(op, {worked.input(element == i8 ? ElementType::u8 : element, input)});
    expectKernelAgrees(worked, "resize");
  });
}

}  // namespace
}  // namespace quench::testing
