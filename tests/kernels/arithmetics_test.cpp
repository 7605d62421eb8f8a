// The products that a hint, a type, an encoding or the weights themselves choose.
#include <gmock/gmock.h>

#include "kernels/choice.h"
#include "kernels/instruction_set.h"
#include "ops/bounded_groups.h"
#include "ops/weight_encoding.h"
#include "tests/kernels/weighted.h"

namespace quench::testing {
namespace {

using enum ops::ElementType;
using ops::Algorithm;
using ops::ElementType;
using ops::Extents;
using ops::ValueId;

/// Holds only where the CPU has the instruction set that `name` starts with.
void expectTaken(const std::vector<std::string>& names, const std::string& name) {
  for (const kernels::Microkernels& set : kernels::availableInstructionSets()) {
    if (name.starts_with(text(set.name, ' '))) {
      EXPECT_THAT(names, ::testing::Contains(name));
    }
  }
}

/// Applies an op to these weights, with a bias of zero and one scale for all outputs.
ValueId applyTo(WorkedGraph& worked, const ops::Op& op, ValueId input, const ops::Tensor& weights,
                float scale) {
  const Extents outputs{weights.shape()[0]};
  if (weights.element() == f32) {
    return worked.apply(op, {input, worked.constant(weights), worked.constant({f32, outputs})});
  }
  return worked.apply(op,
                      {input, worked.constant(weights), worked.constant({i32, outputs}),
                       worked.constant(ops::Tensor::of(outputs, std::vector(outputs[0], scale)))});
}

ops::Tensor filled(const Extents& shape, int8_t value) {
  return ops::Tensor::of(shape, std::vector(ops::elementCount(shape), value));
}

/// One of the ops with weights on a random window, with the shapes of its input and weights.
struct Problem {
  ops::Op op;
  Extents input;
  Extents weights;
  std::string_view family;

  Problem(WorkedGraph& worked, int kind, const std::optional<ops::Rescale>& rescale) {
    Sliding sliding(worked, 12);
    const auto groups = worked.oneOf<int64_t>({1, 1, 2});
    sliding.setChannels(groups, worked.oneOf({3, 4, 8, 12}), edgyChannels(worked) + 1);
    op = ops::Conv{sliding.window, groups, rescale};
    family = "conv";
    if (kind == 1) {
      sliding.input = {worked.between(1, 30), worked.oneOf({5, 64, 260})};
      sliding.weights = {edgyChannels(worked), sliding.input[1]};
      op = ops::Linear{rescale};
      family = "linear";
    } else if (kind == 2) {
      std::ranges::fill(sliding.window.padsBefore, 0);
      std::ranges::fill(sliding.window.padsAfter, 0);
      std::fill(sliding.input.begin(), sliding.input.end() - 1, 2);
      op = ops::ConvTranspose{sliding.window, groups, rescale};
      family = "conv_transpose";
    } else if (kind == 3) {
      sliding.setChannels(edgyChannels(worked), 1, 1);
      op = ops::Conv{sliding.window, sliding.input.back(), rescale};
      family = "depthwise";
    }
    input = sliding.input;
    weights = sliding.weights;
  }
};

TEST(Arithmetic, EveryHintedOneAgrees) {
  forEachSeed(54, [](WorkedGraph& worked, int seed) {
    const Problem problem(worked, seed % 3, randomRescale(worked, 1, {}));
    appendEpilogue(
        worked, worked.applyWeighted(problem.op, worked.input(i8, problem.input), problem.weights));
    worked.packWeights();
    const Algorithm hint =
        std::array{Algorithm::widened, Algorithm::words, Algorithm::paired}[seed / 3 % 3];
    const auto names = expectKernelAgrees(worked, problem.family, kExactly, {hint});
    if (hint != Algorithm::paired || problem.weights.back() % 4 == 0) {
      expectTaken(names, text("avx2 ", problem.family, ' ', hint));
    }
    if (hint != Algorithm::paired) {
      expectTaken(names, text("neon ", problem.family, ' ', hint));
    }
  });
}

TEST(Packing, AnyOneRunsAndOnlyAnotherCpusIsCopied) {
  using ops::Packing;
  forEachSeed(45, [](WorkedGraph& worked, int seed) {
    const Problem problem(worked, seed % 3, randomRescale(worked, 1, {}));
    worked.applyWeighted(problem.op, worked.input(i8, problem.input), problem.weights);
    const ops::Node& node = worked.graph.nodes[0];
    const auto layoutFor = [&](Packing packing) {
      return kernels::preferredLayout(worked.graph, node, packing);
    };
    const ops::WeightLayout layout =
        layoutFor(std::array{Packing::blocks, Packing::matrices, Packing::plain}[seed / 3 % 3]);
    ops::Tensor packed(i8, {ops::storedElementCount(layout, problem.weights)});
    ops::convertLayout(i8, problem.weights, {}, worked.tensors[node.inputs[1]].view().bytes(),
                       layout, packed.mutableView().bytes());
    worked.graph.values[node.inputs[1]].constant = {packed.view().bytes(), layout};
    const auto names = expectKernelAgrees(worked, problem.family, kExactly, {Algorithm::direct});
    expectTaken(names, text("dotprod ", problem.family));
    const int64_t inputs = problem.weights.back();
    if (problem.family == "conv" && inputs % 4 != 0) {
      return;  // The rows of such a window may be joined, which always takes a copy.
    }
    expectTaken(names, text("i8mm ", problem.family, inputs > 4 ? " matrices" : ""));
    for (const kernels::Microkernels& set : kernels::availableInstructionSets()) {
      const bool hasMatrices = set.set == kernels::InstructionSet::i8mm;
      EXPECT_EQ(kernels::prepare(worked.graph, node, set, {Algorithm::direct})->hasOwnWeights(),
                layout != layoutFor(hasMatrices ? Packing::matrices : Packing::blocks))
          << set.name;
    }
  });
}

TEST(Arithmetic, NoneSaturatesAtTheExtremes) {
  using enum Algorithm;
  for (const Algorithm hint : {direct, widened, words, paired}) {
    for (const int8_t weight : {127, -128}) {
      for (const int8_t x : {127, -128}) {
        WorkedGraph worked;
        applyTo(worked, ops::Linear{ops::Rescale{{~x}, {}, f32}}, worked.input(filled({7, 64}, x)),
                filled({17, 64}, weight), 1);
        expectKernelAgrees(worked, "linear", kExactly, {hint});
      }
    }
  }
}

TEST(Arithmetic, TakesSixteenBitsInAndOut) {
  forEachSeed(120, [](WorkedGraph& worked, int seed) {
    const ElementType input = worked.oneOf({i16, i16, i8});
    const auto zeroOf = [&](ElementType type) {
      return type == i16 ? worked.oneOf<int32_t>({INT16_MIN, INT16_MAX, 0, 4321})
                         : (type == i8 ? worked.zeroPoint() : 0);
    };
    const ElementType result = input == i8 ? i16 : worked.oneOf({i8, i16, f32});
    const Problem problem(worked, seed % 4,
                          ops::Rescale{{zeroOf(input)}, {}, result, zeroOf(result)});
    applyTo(worked, problem.op, worked.input(input, problem.input),
            worked.noise(i8, problem.weights),
            result == i8 ? 1e-5F : worked.oneOf({0.5F, 0x1p-9F, 0x1p-9F, INFINITY}));
    worked.packWeights();
    expectKernelAgrees(worked, problem.family);
  });
}

TEST(Arithmetic, TakesHalvesIn) {
  forEachSeed(40, [](WorkedGraph& worked, int seed) {
    const Problem problem(worked, seed % 4, std::nullopt);
    ops::Tensor input = worked.noise(f16, problem.input);
    for (ops::Half& half : input.as<ops::Half>().subspan(1)) {
      half.bits &= 0xBFFF;  // All but the first are below two, and some are subnormal.
    }
    input.as<ops::Half>()[0].bits = worked.oneOf<uint16_t>({0x7BFF, 0xFC00, 0x7E00});
    appendEpilogue(worked, worked.applyWeighted(problem.op, worked.input(input), problem.weights));
    worked.packWeights();
    expectKernelAgrees(worked, problem.family);
  });
}

/// Random bytes in an encoding, with every float among them small.
ops::Tensor randomEncoded(WorkedGraph& worked, ElementType element, const ops::WeightLayout& layout,
                          const Extents& shape) {
  const ops::EncodedParts parts = ops::encodedParts(element, layout, shape);
  ops::Tensor bytes = worked.noise(u8, {parts.end});
  const std::span<uint8_t> all = bytes.as<uint8_t>();
  for (int64_t at = 1; layout.encoding == ops::WeightEncoding::f16 && at < parts.end; at += 2) {
    all[at] &= 0xBF;
  }
  const ops::Tensor scales = worked.noise(f32, {(parts.end - parts.scales) / 4}, 0.01F);
  std::ranges::copy(
      std::span(reinterpret_cast<const uint8_t*>(scales.view().data), scales.view().byteSize()),
      all.begin() + parts.scales);
  return bytes;
}

TEST(Encoding, IsExpandedAsTheOpRuns) {
  using enum ops::WeightEncoding;
  forEachSeed(24, [](WorkedGraph& worked, int seed) {
    const ElementType element = seed % 4 == 0 ? ElementType::i8 : f32;
    const ElementType input = element == f32 ? f32 : worked.oneOf({ElementType::i8, i16});
    const auto groups = worked.oneOf<int64_t>({1, 1, 2});
    // Deep weights with one tap are expanded in slices.
    const int64_t taps = seed / 4 % 3 + 1;
    const int64_t depth = element == f32 ? worked.between(150, 155) : worked.oneOf({540, 552, 588});
    const Extents shape{groups * worked.oneOf({49, 70, 130}), taps,
                        taps == 1 ? 2 * depth : depth / 3};
    ops::Conv conv{ops::Window::dense(1), groups};
    if (element != f32) {
      conv.rescale = {{worked.zeroPoint()}, {}, f32};
    }
    ops::WeightLayout layout = kernels::preferredLayout(conv, {element, ops::shapeOf(shape)});
    layout.encoding = std::array{i4, i4, i8, f16}[seed % 4];
    layout.inputsPerMultiplier = layout.encoding == i4 ? worked.oneOf({8, 32}) : 0;
    const ValueId encoded = worked.constant(randomEncoded(worked, element, layout, shape));
    const std::span<const std::byte> bytes = worked.tensors[encoded].view().bytes();
    ops::Tensor plain(element, shape);
    ops::convertLayout(element, shape, layout, bytes, {}, plain.mutableView().bytes());
    applyTo(worked, conv, worked.input(input, {1, worked.oneOf({3, 22}), groups * shape[2]}), plain,
            1);
    worked.graph.values[worked.graph.nodes[0].inputs[1]].constant = {bytes, layout};
    expectKernelAgrees(worked, "encoded");
  });
}

/// Each group's positive weights sum to the bound and so do its negative ones, where it has both.
ops::Tensor weightsAtTheBound(WorkedGraph& worked, const Extents& shape, int groupSize) {
  ops::Tensor weights(i8, shape);
  for (int64_t run = 0; run < weights.size(); run += 2 * groupSize) {
    for (const int first : {0, 2}) {
      const auto member = [&](int64_t index) -> int8_t& {
        return weights.as<int8_t>()[run + first + index / 2 * 4 + index % 2];
      };
      const int64_t one = worked.between(0, groupSize - 1);
      const int sign = worked.oneOf({1, -1});
      const int64_t share = worked.between(1, ops::kGroupBound - 1);
      member(one) = static_cast<int8_t>(sign * share);
      member((one + 1) % groupSize) = static_cast<int8_t>(sign * (ops::kGroupBound - share));
      if (groupSize > 2 && worked.between(0, 1)) {
        member((one + 2) % groupSize) = static_cast<int8_t>(sign > 0 ? INT8_MIN : INT8_MAX);
      }
    }
  }
  return weights;
}

TEST(BoundedGroups, AreFoundExactlyWhereThePredicateHolds) {
  forEachSeed(36, [](WorkedGraph& worked, int seed) {
    const int groupSize = ops::kGroupSizes[seed % 3];
    const Extents shape{edgyChannels(worked) + 4, worked.between(1, 3), worked.oneOf({16, 48})};
    ops::Tensor weights = weightsAtTheBound(worked, shape, groupSize);
    if (seed % 2 == 1) {
      int8_t& spoiled = weights.as<int8_t>()[worked.between(0, weights.size() - 1)];
      spoiled = static_cast<int8_t>(spoiled > 0 ? spoiled + 1 : spoiled - 1);
    }
    std::string expected = "avx2 conv widened";
    for (const int size : ops::kGroupSizes) {
      if (ops::isBounded(weights.as<int8_t>(), size)) {
        expected = text("avx2 conv bounded ", size);
      }
    }
    ASSERT_TRUE(seed % 2 == 1 || expected == text("avx2 conv bounded ", groupSize));
    const Extents image{1, worked.between(3, 15), shape[2]};
    ops::Window window = ops::Window::dense(1);
    window.padding = ops::Padding::same_upper;
    applyTo(worked, ops::Conv{window, 1, ops::Rescale{{worked.zeroPoint()}, {}, f32}},
            worked.input(seed % 4 < 2 ? filled(image, INT8_MAX) : worked.noise(i8, image)), weights,
            1);
    const auto names = expectKernelAgrees(worked, "conv");
    expectTaken(names, expected);
  });
}

/// A 3x3 convolution with random pads, and the shape of an input for it.
std::pair<ops::Conv, Extents> squareProblem(WorkedGraph& worked) {
  ops::Conv conv{ops::Window::dense(2)};
  Extents shape{worked.between(1, 2), worked.between(1, 11), worked.between(1, 19),
                worked.oneOf({2, 7, 16, 29, 32, 45})};
  for (size_t axis = 0; axis < 2; ++axis) {
    conv.window.padsBefore[axis] = worked.between(0, 2);
    conv.window.padsAfter[axis] = worked.between(0, 2);
    shape[axis + 1] = std::max(shape[axis + 1], 3 - conv.window.padsBefore[axis]);
  }
  return {conv, shape};
}

constexpr std::pair<Algorithm, std::string_view> kWinograds[] = {
    {Algorithm::winograd_2x2, "winograd 2x2"},
    {Algorithm::winograd_4x4, "winograd 4x4"},
    {Algorithm::winograd_streamed, "winograd 4x4 streamed"}};

TEST(Winograd, StaysAbove90DecibelsAtEveryEdge) {
  forEachSeed(30, [](WorkedGraph& worked, int seed) {
    worked.fixedOrder = false;
    const auto [conv, shape] = squareProblem(worked);
    appendEpilogue(worked, worked.applyWeighted(conv, worked.input(f32, shape),
                                                {worked.oneOf({9, 32, 64, 70}), 3, 3, shape[3]}));
    worked.packWeights();
    const auto [algorithm, name] = kWinograds[seed % 3];
    const ops::KernelHint hint{algorithm, static_cast<ops::Chunks>(worked.between(0, 2))};
    const auto names = expectKernelAgrees(worked, "", 90, hint);
    if (algorithm == Algorithm::winograd_streamed) {
      expectTaken(names, text("avx512 ", name));
    } else {
      expectTaken(names, text("avx2 ", name));
      expectTaken(names, text("neon ", name));
    }
  });
}

TEST(Winograd, IsExactForIntegers) {
  forEachSeed(30, [](WorkedGraph& worked, int seed) {
    auto [conv, shape] = squareProblem(worked);
    conv.rescale = randomRescale(worked, 1, {});
    appendEpilogue(worked, worked.applyWeighted(conv, worked.input(i8, shape),
                                                {worked.oneOf({9, 32, 64, 70}), 3, 3, shape[3]}));
    worked.packWeights();
    const auto [algorithm, name] = kWinograds[seed % 2];
    const auto names = expectKernelAgrees(worked, "", kExactly, {algorithm});
    expectTaken(names, text("avx2 ", name));
    expectTaken(names, text("neon ", name));
  });
}

TEST(Winograd, TakesIntegersOnlyWhileTheirSumsFit) {
  // 9 · 128 · 128 times 227 is just below 2^25, and times 228 just above.
  for (const int64_t inputs : {227, 228}) {
    for (const int pattern : {0, 1}) {
      WorkedGraph worked;
      ops::Tensor image = filled({1, 6, 6, inputs}, INT8_MIN);
      for (int64_t index = 0; pattern == 1 && index < image.size(); ++index) {
        const int64_t pixel = index / inputs;
        const bool isHigh = (pixel / 6 % 4 < 2) == (pixel % 6 % 4 < 2);
        image.as<int8_t>()[index] = isHigh ? INT8_MAX : INT8_MIN;
      }
      applyTo(worked, ops::Conv{ops::Window::dense(2), 1, ops::Rescale{{127}, {}, f32}},
              worked.input(image), filled({2, 3, 3, inputs}, INT8_MIN), 1);
      const auto names = expectKernelAgrees(worked, "", kExactly, {Algorithm::winograd_4x4});
      if (inputs == 227) {
        expectTaken(names, "avx2 winograd 4x4");
        expectTaken(names, "neon winograd 4x4");
      }
    }
  }
}

}  // namespace
}  // namespace quench::testing
