#include "tests/kernels/harness.h"

namespace quench::testing {
namespace {

using enum ops::ElementType;
using ops::Extents;
using ops::ValueId;

/// Hides keys at random with one of the usual sentinels, and all of them from the first query.
ops::Tensor randomMask(WorkedGraph& worked, Extents shape) {
  for (int64_t& extent : shape) {
    extent = worked.oneOf<int64_t>({1, extent, extent});
  }
  ops::Tensor mask = worked.noise(f32, shape);
  const float hidden = worked.oneOf({-INFINITY, std::numeric_limits<float>::lowest(), -1e4F});
  for (int64_t index = 0; index < mask.size(); ++index) {
    if ((index < shape.back() && mask.size() > shape.back()) || worked.between(0, 3) == 0) {
      mask.as<float>()[index] = hidden;
    }
  }
  return mask;
}

TEST(Attention, AgreesAroundEveryTileWithAnyMask) {
  forEachSeed(60, [](WorkedGraph& worked, int) {
    const int64_t batch = worked.between(1, 2);
    const int64_t keyHeads = worked.between(1, 2);
    const int64_t heads = keyHeads * worked.oneOf({1, 1, 2});
    const auto queries = worked.oneOf<int64_t>({1, 2, 3, 5, 6, 7, 10, 13});
    const int64_t keys = edgyChannels(worked);
    const auto depth = worked.oneOf<int64_t>({1, 3, 8, 17});
    ops::Tensor query = worked.noise(f32, {batch, queries, heads, depth}, 4);
    query.as<float>().back() = worked.oneOf({1.0F, 1.0F, 1e30F, INFINITY, NAN});
    std::vector<ValueId> inputs{worked.input(query),
                                worked.input(f32, {batch, keys, keyHeads, depth}),
                                worked.input(f32, {batch, keys, keyHeads, edgyChannels(worked)})};
    if (worked.between(0, 3) > 0) {
      inputs.push_back(worked.input(randomMask(worked, {batch, heads, queries, keys})));
    }
    worked.apply(ops::Attention{worked.oneOf({0.3F, -1.0F})}, inputs);
    expectKernelAgrees(worked, "attention");
  });
}

TEST(Attention, AgreesOverSeveralBands) {
  for (const auto& [queries, keys] : {std::pair<int64_t, int64_t>{101, 20}, {14, 4200}}) {
    WorkedGraph worked;
    worked.apply(ops::Attention{0.5F},
                 {worked.input(f32, {1, queries, 2, 3}), worked.input(f32, {1, keys, 2, 3}),
                  worked.input(f32, {1, keys, 2, 2}), worked.input(f32, {1, 1, queries, keys})});
    expectKernelAgrees(worked, "attention");
  }
}

TEST(Attention, GivesZerosToAQueryWhoseKeysAreAllHidden) {
  WorkedGraph worked;
  const ValueId ones = worked.input(ops::Tensor::of<float>({1, 2, 1, 1}, {1, 1}));
  const ValueId result = worked.apply(
      ops::Attention{},
      {ones, ones, worked.input(ops::Tensor::of<float>({1, 2, 1, 1}, {3, 5})),
       worked.input(ops::Tensor::of<float>({1, 1, 2, 2}, {-INFINITY, -INFINITY, 0, 0}))});
  EXPECT_TRUE(sameValues(worked.tensors[result], ops::Tensor::of<float>({1, 2, 1, 1}, {0, 4})));
  expectKernelAgrees(worked, "attention");
}

TEST(Recurrent, AgreesForEveryCellAndOption) {
  using enum ops::CellKind;
  using enum ops::UnaryKind;
  forEachSeed(90, [](WorkedGraph& worked, int) {
    const ops::Recurrent op{.kind = worked.oneOf({rnn, gru, gru, lstm, lstm}),
                            .gate = worked.oneOf({sigmoid, sigmoid, hard_sigmoid}),
                            .candidate = worked.oneOf({tanh, tanh, leaky_relu}),
                            .output = worked.oneOf({tanh, softplus}),
                            .alphas = {0.2F, 0.1F, 0},
                            .betas = {0.5F, 0, 0},
                            .clip = worked.oneOf({0.0F, 0.0F, 1.5F}),
                            .linearBeforeReset = worked.between(0, 1) == 0,
                            .coupled = worked.between(0, 2) == 0};
    const auto units = worked.oneOf<int64_t>({1, 4, 7, 8, 16, 17, 33, 70});
    const int64_t batch = units < 8 ? worked.oneOf({1, 3, 51}) : worked.oneOf({1, 2, 4, 7});
    const int64_t gates = op.gateCount() * units;
    ops::Tensor input = worked.noise(f32, {worked.between(1, 3), batch, gates});
    input.as<float>().back() = worked.oneOf({1.0F, -INFINITY, 1e30F, NAN});
    std::vector<ValueId> inputs{
        worked.input(input), worked.constant(worked.noise(f32, {gates, units}, 0.5F)),
        worked.constant(worked.noise(f32, {gates})), worked.input(f32, {batch, units})};
    if (op.kind == lstm) {
      inputs.push_back(worked.input(f32, {batch, units}));
      if (worked.between(0, 1) == 0) {
        inputs.push_back(worked.input(f32, {3 * units}));
      }
    }
    applyWithAllResults(worked, op, inputs);
    expectKernelAgrees(worked, "recurrent");
  });
}

}  // namespace
}  // namespace quench::testing
