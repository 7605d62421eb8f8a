#include <gtest/gtest.h>

#include "artifact/container.h"
#include "artifact/reader.h"
#include "artifact/writer.h"
#include "runtime/quench.h"
#include "runtime/session.h"
#include "tests/runtime/positive_rows.h"
#include "tests/support/outcomes.h"

namespace quench::runtime {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;
using testing::PositiveRows;
using testing::Succeeds;

ops::Dim symbol(const std::string& name, int64_t low, int64_t high) {
  return ops::Dim(ops::Symbol{name, {low, high}});
}

Status load(const std::string& bytes) {
  QUENCH_TRY(artifact::read(std::as_bytes(std::span(bytes))));
  return {};
}

struct Recorder : Observer {
  void stepDone(const Step& step) override { nodes.push_back(step.firstNode); }

  std::vector<uint32_t> nodes;
};

Result<std::vector<float>> run(const artifact::Program& program, const std::vector<float>& values,
                               bool negates, Observer* observer = nullptr) {
  QUENCH_ASSIGN(const auto model, Model::create(program));
  QUENCH_ASSIGN(const auto session, Session::create(model, {}));
  const ops::Tensor x = ops::Tensor::of({std::ssize(values)}, values);
  const ops::Tensor flag = ops::Tensor::of<ops::Boolean>({}, {ops::Boolean(negates)});
  const ops::TensorType& type = program.graph.typeOf(program.graph.outputs[0].value);
  ops::Tensor rows(type.element, ops::extentsOf(type.shape));
  QUENCH_TRY(
      session->run(std::array{x.view(), flag.view()}, std::array{rows.mutableView()}, observer));
  const auto used = rows.as<float>().first(ops::elementCount(session->outputShape(0)));
  return std::vector(used.begin(), used.end());
}

TEST(Symbols, SizesFollowTheInputAndItsData) {
  const PositiveRows rows;
  EXPECT_THAT(*run(rows.program, {1, -2, 3}, false), ElementsAre(1, 1, 3, 3));
  EXPECT_THAT(*run(rows.program, {-1, 2}, true), ElementsAre(-2, -2));
  EXPECT_THAT(*run(rows.program, {-1}, true), ElementsAre());
  EXPECT_THAT(*run(rows.program, {}, false), ElementsAre());
}

TEST(Symbols, ABranchThatIsNotChosenDoesNotRun) {
  for (const bool negates : {false, true}) {
    Recorder recorder;
    ASSERT_THAT(run(PositiveRows().program, {1}, negates, &recorder), Succeeds());
    EXPECT_EQ(std::ranges::count(recorder.nodes, PositiveRows::kNegate), negates ? 1 : 0);
  }
}

TEST(Symbols, ASizeOutOfRangeIsRefusedWithTheRange) {
  EXPECT_THAT(run(PositiveRows().program, std::vector<float>(7), false),
              FailsWith("dimension 0 must be in 0..6"));
}

TEST(Symbols, ARuleThatHoldsOnlyForSomeSizesIsCheckedInEachRun) {
  PositiveRows rows;
  std::get<ops::Slice>(rows.program.graph.nodes[PositiveRows::kSlice].op).starts = {1};
  ASSERT_THAT(artifact::validate(rows.program), Succeeds());
  EXPECT_THAT(run(rows.program, {1, -2}, false), Succeeds());
  EXPECT_THAT(run(rows.program, {1, 2}, false),
              FailsWith("cannot run with count = 2, length = 2: op 'slice'"));
}

TEST(Symbols, TheCApiGivesRangesAndActualShapes) {
  const std::string bytes = artifact::write(PositiveRows().program);
  quench_model* model = nullptr;
  quench_session* session = nullptr;
  ASSERT_EQ(quench_model_load_memory(bytes.data(), bytes.size(), nullptr, &model), nullptr);
  ASSERT_EQ(quench_session_create(model, nullptr, &session), nullptr);
  const quench_port& port = *quench_model_output(model, 0);
  EXPECT_THAT(std::span(port.min_shape, 2), ElementsAre(0, 2));
  EXPECT_THAT(std::span(port.type.shape, 2), ElementsAre(6, 2));

  const std::array<float, 3> x{5, -6, 7};
  const uint8_t negates = 1;
  std::vector<float> rows(port.size / sizeof(float));
  const std::array inputs{quench_input{x.data(), {QUENCH_F32, 1, {3}}},
                          quench_input{&negates, {QUENCH_BOOL, 0, {}}}};
  quench_output output{rows.data(), port.size, {}};
  ASSERT_EQ(quench_session_run(session, inputs.data(), 2, &output, 1), nullptr);
  EXPECT_THAT(std::span(output.type.shape, 2), ElementsAre(2, 2));
  EXPECT_THAT(std::span(rows).first(4), ElementsAre(-5, -5, -7, -7));
  quench_session_free(session);
  quench_model_free(model);
}

TEST(Symbols, LoadingRefusesSymbolsWithoutOneClearSource) {
  const auto loadAfter = [](auto change) {
    PositiveRows rows;
    change(rows.program.graph);
    return load(artifact::write(rows.program));
  };
  const auto measuring = [&](const ops::Dim& dim) {
    return loadAfter(
        [&](ops::Graph& graph) { graph.nodes[PositiveRows::kMeasure].op = ops::Measure{{dim}}; });
  };
  EXPECT_THAT(measuring(symbol("count", 0, 6)), Succeeds());
  EXPECT_THAT(measuring(symbol("count", 0, 600)), FailsWith("'count' has two ranges"));
  EXPECT_THAT(measuring(symbol("length", 0, 6)), FailsWith("'length' has a value already"));
  EXPECT_THAT(measuring(symbol("count", 0, 6) + 1), FailsWith("is not a symbol"));
  EXPECT_THAT(measuring(3), FailsWith("measures no symbol"));
  EXPECT_THAT(loadAfter([](ops::Graph& graph) {
                std::swap(graph.nodes[PositiveRows::kMeasure], graph.nodes[PositiveRows::kSlice]);
              }),
              FailsWith("'count' has no value yet"));
}

TEST(Symbols, AnInputsDimensionIsANumberOrASymbol) {
  const ops::Graph graph{.values = {{.type = {ops::ElementType::f32, {symbol("n", 1, 3) * 2}}}},
                         .inputs = {{"x", 0}}};
  EXPECT_THAT(ops::validate(graph), FailsWith("neither a number nor a symbol"));
}

TEST(Symbols, LoadingRefusesAPitchForRowsOfSymbolicLength) {
  PositiveRows rows;
  const ops::ValueId negated = rows.program.graph.nodes[PositiveRows::kNegate].outputs[0];
  ++rows.program.memory.placements[negated].pitch;
  EXPECT_THAT(load(artifact::write(rows.program)), FailsWith("a pitch of 7 does not suit"));
}

TEST(Symbols, AnyDamageToTheMetadataIsRefusedOrRuns) {
  const std::string original = artifact::write(PositiveRows().program);
  int loaded = 0;
  for (size_t at = sizeof(artifact::Header); at < original.size(); ++at) {
    for (const int flip : {0x01, 0x04, 0x80}) {
      std::string bytes = original;
      bytes[at] = static_cast<char>(bytes[at] ^ flip);
      artifact::sealContainer(std::as_writable_bytes(std::span(bytes)));
      if (const auto program = artifact::read(std::as_bytes(std::span(bytes)));
          program.ok() && program->graph.outputs.size() == 1) {
        loaded += run(*program, {1, -2, 3}, true).ok() ? 1 : 0;
      }
    }
  }
  EXPECT_GT(loaded, 0);
}

}  // namespace
}  // namespace quench::runtime
