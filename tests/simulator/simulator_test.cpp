#include "simulator/simulator.h"

#include <limits>

#include "tests/support/outcomes.h"
#include "tests/support/worked_graph.h"

namespace quench::simulator {
namespace {

using ops::ElementType;
using ops::Rescale;
using ops::Tensor;
using testing::FailsWith;
using testing::sameValues;

Tensor resultOf(const ops::Op& op, const std::vector<Tensor>& operands) {
  const auto results = evaluate(op, std::vector<ops::TensorView>(operands.begin(), operands.end()));
  EXPECT_TRUE(results.ok()) << results.error().message();
  return results.ok() ? results->front() : Tensor();
}

Tensor bytes(const std::vector<int8_t>& values) { return Tensor::of({std::ssize(values)}, values); }
Tensor floats(const std::vector<float>& values) { return Tensor::of({std::ssize(values)}, values); }

// The expected values in these tests are worked out from docs/arithmetic.md.

TEST(Arithmetic, QuantizeRoundsTiesToEvenBeforeItAddsTheZeroPoint) {
  const Tensor real =
      floats({1, 3, 5, -1, -3, 1e9F, -1e9F, std::numeric_limits<float>::quiet_NaN()});
  EXPECT_TRUE(sameValues(
      resultOf(ops::Quantize{}, {real, Tensor::of<float>({}, {2}), Tensor::of<int8_t>({}, {1})}),
      bytes({1, 3, 3, 1, -1, 127, -128, -128})));
}

TEST(Arithmetic, PaddingAddsNothingWhateverTheZeroPoint) {
  const ops::Conv conv{{{1}, {1}, {1}, {1}}, 1, Rescale{{10}, {}, ElementType::i8, -3}};
  const Tensor result = resultOf(
      conv, {Tensor::of<int8_t>({1, 2, 1}, {11, 14}), Tensor::of<int8_t>({1, 2, 1}, {2, 3}),
             Tensor::of<int32_t>({1}, {2}), floats({0.5F})});
  // The sums are 5, 16 and 10.
  EXPECT_TRUE(sameValues(result, Tensor::of<int8_t>({1, 3, 1}, {-1, 5, 2})));
}

TEST(Arithmetic, SumsAndProductsRescaleAndSaturate) {
  const std::vector<Tensor> operands{bytes({4, 127, -128}), bytes({0, -128, 127})};
  const ops::Binary add{ops::BinaryKind::add, Rescale{{1, -2}, {0.5F, -1}, ElementType::i8, 7}};
  EXPECT_TRUE(sameValues(resultOf(add, operands), bytes({7, 127, -128})));
  const ops::Binary mul{ops::BinaryKind::mul, Rescale{{1, -2}, {0.5F}, ElementType::f32}};
  EXPECT_TRUE(sameValues(resultOf(mul, operands), floats({3, -7938, -8320.5F})));
}

TEST(Arithmetic, AFixedOrderSumStartsFromTheBias) {
  // Each 1 is lost when it is added to 2^24, though their sum would not be.
  const Tensor result = resultOf(
      ops::Linear{}, {floats({1, 1}), Tensor::of<float>({1, 2}, {1, 1}), floats({0x1p24F})});
  EXPECT_TRUE(sameValues(result, floats({0x1p24F})));
}

TEST(Arithmetic, PlainIntegersNeverTrap) {
  const auto integers = [](const std::vector<int32_t>& values) { return Tensor::of({3}, values); };
  EXPECT_TRUE(sameValues(resultOf(ops::Binary{ops::BinaryKind::div},
                                  {integers({-7, 7, INT32_MIN}), integers({2, 0, -1})}),
                         integers({-3, 0, INT32_MIN})));
  const Tensor real = floats({-1.9F, 1e20F, std::numeric_limits<float>::quiet_NaN()});
  EXPECT_TRUE(
      sameValues(resultOf(ops::Cast{ElementType::i32}, {real}), integers({-1, INT32_MAX, 0})));
}

class Simulation : public ::testing::Test, protected testing::WorkedGraph {
 protected:
  Status outcomeOf(const std::vector<Tensor>& inputs) const {
    QUENCH_TRY(Simulator(graph).run(inputs));
    return {};
  }
};

TEST_F(Simulation, FreeOrderProductsOnPackedWeightsAreNearTheReference) {
  fixedOrder = false;
  const ops::ValueId image = input(ElementType::f32, {2, 23, 19, 5});
  const ops::ValueId map =
      applyWeighted(ops::Conv{{{1, 2}, {2, 1}, {1, 0}, {2, 1}}}, image, {19, 3, 2, 5});
  const ops::ValueId scores = applyWeighted(ops::Linear{}, map, {7, 19});
  output(scores);
  packWeights();
  const auto results = Simulator(graph).run(std::array{tensors[image]});
  ASSERT_TRUE(results.ok());
  for (int64_t index = 0; index < tensors[scores].size(); ++index) {
    ASSERT_NEAR(results->at(0).as<float>()[index], tensors[scores].as<float>()[index], 1e-5);
  }
}

TEST_F(Simulation, TheObserverSeesEveryTensorAndAnOutputOutlivesItsReaders) {
  const ops::ValueId source = input(ElementType::f32, {4});
  const ops::ValueId negated = apply(ops::Unary{ops::UnaryKind::neg}, {source});
  const ops::ValueId squared = apply(ops::Binary{ops::BinaryKind::mul}, {negated, negated});
  output(squared);
  output(negated);
  std::vector<ops::ValueId> seen;
  const auto observe = [&](ops::ValueId id, const ops::TensorView& tensor) {
    seen.push_back(id);
    EXPECT_TRUE(sameValues(tensor, tensors[id]));
  };
  const auto results = Simulator(graph).run(std::array{tensors[source]}, observe);
  ASSERT_TRUE(results.ok());
  EXPECT_EQ(seen, (std::vector{source, negated, squared}));
  EXPECT_TRUE(sameValues(results->at(1), tensors[negated]));
}

TEST_F(Simulation, WrongInputsAndFailingOpsAreNamed) {
  output(apply(ops::Gather{}, {constant(floats({1, 2})), input(Tensor::of<int64_t>({1}, {-2}))}));
  EXPECT_THAT(outcomeOf({}), FailsWith("1 input, but got 0"));
  EXPECT_THAT(outcomeOf({floats({0})}), FailsWith("input 'input0'"));
  EXPECT_THAT(outcomeOf({Tensor::of<int64_t>({1}, {2})}), FailsWith("op 'op0'"));
}

}  // namespace
}  // namespace quench::simulator
