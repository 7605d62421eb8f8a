#include "runtime/session.h"

#include <filesystem>
#include <thread>

#include "tests/runtime/programs.h"
#include "tests/support/guarded_memory.h"
#include "tests/support/outcomes.h"

namespace quench::runtime {
namespace {

using enum ops::ElementType;
using quench::testing::FailsWith;
using quench::testing::Network;
using quench::testing::PlannedGraph;
using quench::testing::Succeeds;
using ::testing::ElementsAre;

/// Compares each step's result with the reference's, and notes how the ops were grouped.
class Checker final : public Observer {
 public:
  explicit Checker(const PlannedGraph& planned) : planned_(planned) {}

  void stepDone(const Step& step) override {
    const ops::Node& last = planned_.graph.nodes[step.firstNode + step.nodeCount - 1];
    EXPECT_TRUE(testing::sameValues(step.result(0), planned_.tensors[last.outputs[0]]))
        << last.name;
    steps.push_back(text(step.kernel.substr(step.kernel.find(' ') + 1), ' ', step.nodeCount));
  }

  std::vector<std::string> steps;

 private:
  const PlannedGraph& planned_;
};

TEST(Session, GivesEveryTensorOfTheReferenceFusedOrNotOnAnyThreads) {
  for (const ops::ElementType element : {f32, i8}) {
    const Network network(element);
    const auto model = network.model();
    for (const int threads : {1, 2, 3}) {
      for (const bool fuse : {false, true}) {
        SCOPED_TRACE(text(element, ", ", threads, " threads, fused: ", int{fuse}));
        const auto session = Session::create(model, {threads, fuse});
        ASSERT_THAT(session, Succeeds());
        EXPECT_EQ((*session)->threads(), threads);
        Checker checker(network);
        network.expectSessionAgrees(**session, &checker);
        EXPECT_EQ(checker.steps.size(), network.graph.nodes.size() - (fuse ? 3 : 0));
        network.expectSessionAgrees(**session);
      }
    }
  }
}

TEST(Session, FusesGroupsAndSkipsViews) {
  const Network network(i8);
  Checker checker(network);
  network.expectSessionAgrees(**Session::create(network.model(), {}), &checker);
  // Which algorithm the convolution gets depends on the CPU.
  const auto convolution = ::testing::MatchesRegex("(conv|winograd).* 2");
  EXPECT_THAT(checker.steps,
              ElementsAre("view 1", "copy 1", convolution, "depthwise 3", "reference 1", "view 1",
                          "view 1", "pool 1", "copy 1", "reduce 1"));
}

TEST(Session, RunsInExactlyTheStatedWorkspace) {
  const Network network(i8);
  const auto model = network.model();
  SessionOptions options{.threads = 2};
  const int64_t size = Session::workspaceBytes(*model, options);
  EXPECT_GT(size, model->program().memory.arenaBytes);
  using Against = testing::GuardedMemory::Against;
  for (const Against side : {Against::start, Against::end}) {
    const testing::GuardedMemory memory(size, side);
    options.workspace = memory.bytes();
    network.expectSessionAgrees(**Session::create(model, options));
    options.workspace = memory.bytes().first(size - 1);
    EXPECT_THAT(Session::create(model, options), FailsWith(text("but needs ", size)));
    options.workspace = memory.bytes().subspan(8);
    EXPECT_THAT(Session::create(model, options), FailsWith("not aligned to 64 bytes"));
  }
}

TEST(Session, EightThreadsShareOneModelAndGetTheSingleThreadedResults) {
  for (const ops::ElementType element : {f32, i8}) {
    const Network network(element);
    const auto model = network.model();
    const auto shared = std::make_shared<SharedWorkspace>();
    std::array<std::jthread, 8> callers;
    for (int index = 0; index < std::ssize(callers); ++index) {
      callers[index] = std::jthread([&, index] {
        const auto session =
            Session::create(model, {.threads = 1 + index % 3,
                                    .sharedWorkspace = index < 3 ? shared : nullptr,
                                    .waiting = index % 2 == 0 ? Waiting::spin : Waiting::sleep});
        for (int run = 0; run < 3; ++run) {
          network.expectSessionAgrees(**session);
        }
      });
    }
  }
}

TEST(Session, ASharedWorkspaceGrowsToItsLargestSession) {
  const Network small(i8);
  const Network large(f32);
  const SessionOptions options{.sharedWorkspace = std::make_shared<SharedWorkspace>()};
  const auto first = *Session::create(small.model(), options);
  small.expectSessionAgrees(*first);
  const int64_t before = options.sharedWorkspace->bytes();
  EXPECT_EQ(before, Session::workspaceBytes(first->model(), {}));
  const auto second = *Session::create(large.model(), options);
  const auto third = *Session::create(small.model(), options);
  EXPECT_GT(options.sharedWorkspace->bytes(), before);
  EXPECT_EQ(options.sharedWorkspace->bytes(), Session::workspaceBytes(second->model(), {}));
  large.expectSessionAgrees(*second);
  small.expectSessionAgrees(*first);

  const testing::GuardedMemory memory(before);
  SessionOptions both = options;
  both.workspace = memory.bytes();
  EXPECT_THAT(Session::create(small.model(), both), FailsWith("choose one"));
}

TEST(Session, ThoseInOneWorkspaceShareWorkersOfTheSameKind) {
  const auto countThreads = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
  };
  const Network small(i8);
  const Network large(f32);
  SessionOptions options{.threads = 2, .sharedWorkspace = std::make_shared<SharedWorkspace>()};
  auto first = *Session::create(large.model(), options);
  const int64_t before = countThreads();
  const auto second = *Session::create(small.model(), options);
  EXPECT_EQ(countThreads(), before);
  options.threads = 3;
  const auto wider = *Session::create(large.model(), options);
  options.waiting = Waiting::sleep;
  const auto sleeping = *Session::create(large.model(), options);
  EXPECT_EQ(countThreads(), before + 4);
  {
    const std::jthread other([&] { large.expectSessionAgrees(*first); });
    small.expectSessionAgrees(*second);
  }
  first.reset();
  small.expectSessionAgrees(*second);
  large.expectSessionAgrees(*wider);
}

TEST(Session, RefusesAnOutputThatOverlapsAnotherTensor) {
  testing::PlannedGraph planned;
  const ops::ValueId x = planned.input(f32, {4});
  planned.output(planned.apply(ops::Unary{ops::UnaryKind::neg}, {x}));
  planned.output(planned.apply(ops::Unary{ops::UnaryKind::sign}, {x}));
  const auto session = *Session::create(planned.model(), {});
  std::array<float, 12> memory{};
  const auto runAt = [&](int input, int first, int second) {
    const auto at = [&](int start) {
      return ops::MutableTensorView{f32, {4}, reinterpret_cast<std::byte*>(&memory[start])};
    };
    const ops::TensorView source = at(input);
    return session->run({&source, 1}, std::array{at(first), at(second)});
  };
  EXPECT_THAT(runAt(4, 0, 8), Succeeds());
  for (const int start : {1, 4, 7}) {
    EXPECT_THAT(runAt(4, start, start < 4 ? 8 : 0), FailsWith("overlaps input 'input0'"));
  }
  for (const int start : {5, 8}) {
    EXPECT_THAT(runAt(0, 8, start), FailsWith("overlaps output"));
    EXPECT_THAT(runAt(0, start, 8), FailsWith("overlaps output"));
  }
}

TEST(Session, TakesZeroThreadsAsAllAndRefusesANegativeCount) {
  const Network network(i8);
  EXPECT_GE((*Session::create(network.model(), {.threads = 0}))->threads(), 1);
  EXPECT_THAT(Session::create(network.model(), {.threads = -1}), FailsWith("thread count of -1"));
}

TEST(Session, RefusesTensorsThatDoNotFit) {
  PlannedGraph planned;
  planned.output(planned.apply(ops::Softmax{1}, {planned.input(f32, {2, 3})}));
  const auto session = Session::create(planned.model(), {});
  ops::Tensor memory(f32, {16});
  std::byte* data = memory.mutableView().data;
  const auto run = [&](const ops::TensorView& input, const ops::MutableTensorView& output) {
    return (*session)->run({&input, 1}, {&output, 1});
  };
  const ops::MutableTensorView output{f32, {2, 3}, data + 32};
  EXPECT_THAT(run({f32, {2, 3}, data}, output), Succeeds());
  EXPECT_THAT(run({f32, {3, 2}, data}, output),
              FailsWith("input 'input0' is f32[2, 3], but got f32[3, 2]"));
  EXPECT_THAT(run({i32, {2, 3}, data}, output), FailsWith("but got i32[2, 3]"));
  EXPECT_THAT(run({f32, {2, 3}, nullptr}, output), FailsWith("has no data"));
  EXPECT_THAT(run({f32, {2, 3}, data + 1}, output), FailsWith("is not aligned for f32"));
  EXPECT_THAT(run({f32, {2, 3}, data}, {f32, {6}, output.data}), FailsWith("output 'output0' is"));
  EXPECT_THAT((*session)->run({}, {&output, 1}), FailsWith("has 1 input, but got 0"));
}

TEST(Session, NamesTheOpThatFailsAndStaysUsable) {
  PlannedGraph planned;
  planned.output(
      planned.apply(ops::Gather{0}, {planned.constant(planned.noise(f32, {3})),
                                     planned.input(ops::Tensor::of<int64_t>({1}, {2}))}));
  const auto session = Session::create(planned.model(), {});
  const auto index = ops::Tensor::of<int64_t>({1}, {3});
  ops::Tensor result(f32, {1});
  EXPECT_THAT((*session)->run(std::array{index.view()}, std::array{result.mutableView()}),
              FailsWith("op 'op0': index 3 is out of range"));
  planned.expectSessionAgrees(**session);
}

TEST(Session, RunsOpsOnEmptyTensors) {
  PlannedGraph planned;
  const ops::ValueId nothing =
      planned.apply(ops::Unary{ops::UnaryKind::exp}, {planned.input(f32, {2, 0})});
  planned.output(planned.apply(ops::Concat{1}, {nothing, planned.input(f32, {2, 3})}));
  planned.output(planned.apply(ops::Reduce{ops::ReduceKind::sum, {1}}, {nothing}));
  planned.expectSessionAgrees(**Session::create(planned.model(), {}));
}

}  // namespace
}  // namespace quench::runtime
