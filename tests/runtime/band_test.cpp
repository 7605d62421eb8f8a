#include "artifact/fusion.h"
#include "tests/runtime/programs.h"
#include "tests/support/guarded_memory.h"
#include "tests/support/outcomes.h"

namespace quench::runtime {
namespace {

using enum ops::ElementType;
using ops::ValueId;
using quench::testing::FailsWith;
using quench::testing::GuardedMemory;
using quench::testing::Succeeds;

/// A transpose and then random layers, all in one band.
class BandedNetwork : public quench::testing::PlannedGraph {
 public:
  BandedNetwork(uint32_t seed, ops::ElementType element) : element_(element) {
    static_cast<WorkedGraph&>(*this) = WorkedGraph(seed * 7919 + 12345);
    const ValueId planes = input(element, {oneOf({1, 1, 3}), 3, between(1, 45), between(8, 40)});
    images_.push_back(apply(ops::Transpose{{0, 2, 3, 1}}, {planes}));
    for (int64_t left = between(1, 6); left > 0; --left) {
      images_.push_back(addLayer(images_.back()));
    }
    output(images_.back());
    packWeights();
  }

  artifact::Program banded(uint32_t rows) const {
    artifact::Program result = program();
    result.bands = {{0, static_cast<uint32_t>(graph.nodes.size()), rows}};
    for (ValueId id = 0; const bool isTransient : artifact::findTransients(result)) {
      uint32_t& buffer = result.memory.placements[id++].buffer;
      buffer = isTransient ? artifact::kNoBuffer : buffer;
    }
    // The workspace is then all scratch, so that its guard pages watch the windows.
    result.memory.arenaBytes = 0;
    for (artifact::Buffer& buffer : result.memory.buffers) {
      buffer = buffer.home == artifact::Home::arena ? artifact::Buffer{} : buffer;
    }
    return result;
  }

 private:
  std::optional<ops::Rescale> rescale(const ops::Rescale& value) const {
    return element_ == i8 ? std::optional(value) : std::nullopt;
  }

  ValueId addLayer(ValueId x) {
    const ops::Extents shape = tensors[x].shape();
    const int64_t size = oneOf({1, 2, 3, 3, 5});
    const int64_t dilation = oneOf({1, 1, 1, 2});
    const int64_t reach = (size - 1) * dilation;
    const int64_t above = between(0, reach);
    const int64_t below = shape[1] + above > reach ? between(0, reach) : reach;
    ops::Window window{
        {oneOf({1, 1, 2, 3}), 1}, {dilation, 1}, {above, size / 2}, {below, (size - 1) / 2}};
    if (between(0, 1) == 0) {
      window.strides[0] = 1;
      window.padsAfter[0] = reach - above;
    }
    const int64_t kind = between(0, 4);
    if (kind == 0) {
      return apply(ops::Pool{ops::PoolKind::max, {size, size}, window}, {x});
    }
    const int64_t groups = kind < 3 ? shape[3] : 1;
    const int64_t outputs = kind < 3 ? shape[3] : oneOf({3, 16, 20});
    ValueId y = applyWeighted(ops::Conv{window, groups, rescale({{zeroPoint()}})}, x,
                              {outputs, size, size, shape[3] / groups});
    // A residual from as far back as there is one.
    const auto residual =
        std::ranges::find(images_, graph.typeOf(y), [&](ValueId id) { return graph.typeOf(id); });
    if (residual != images_.end()) {
      y = apply(ops::Binary{ops::BinaryKind::add, rescale({{1, 2}, {0.5F, 0.7F}})}, {*residual, y});
      fuseLast(2);
    }
    return y;
  }

  ops::ElementType element_;
  std::vector<ValueId> images_;
};

class KernelNames final : public Observer {
 public:
  void stepDone(const Step& step) override { names.emplace_back(step.kernel); }

  std::vector<std::string> names;
};

void expectAgreement(const BandedNetwork& network, const artifact::Program& program,
                     SessionOptions options, KernelNames& kernels) {
  const auto model = *Model::create(program);
  const GuardedMemory memory(
      Session::workspaceBytes(*model, options),
      options.threads == 2 ? GuardedMemory::Against::start : GuardedMemory::Against::end);
  options.workspace = memory.bytes();
  network.expectSessionAgrees(**Session::create(model, options), &kernels);
}

TEST(Band, AgreesWithTheReferenceAtAnyRowsAndThreads) {
  for (uint32_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    const BandedNetwork network(seed, seed % 2 == 0 ? f32 : i8);
    for (const auto [rows, threads] : {std::pair(1U, 1), {2U, 3}, {5U, 2}, {UINT32_MAX, 1}}) {
      SCOPED_TRACE(text("seed ", seed, ", ", rows, " rows, ", threads, " threads"));
      const artifact::Program program = network.banded(rows);
      ASSERT_THAT(artifact::validate(program), Succeeds());
      KernelNames kernels;
      expectAgreement(network, program, {threads}, kernels);
      EXPECT_THAT(kernels.names, ::testing::ElementsAre("band"));
    }
  }
}

TEST(Band, RunsOpByOpWithFusionOff) {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    const BandedNetwork network(seed, i8);
    KernelNames kernels;
    expectAgreement(network, network.banded(2), {.fuse = false}, kernels);
    EXPECT_EQ(kernels.names.size(), network.graph.nodes.size());
  }
}

TEST(Band, RunsOpByOpIfAKernelCannotMakeAFewRows) {
  BandedNetwork network(1, f32);
  ops::Port& output = network.graph.outputs[0];
  output.value = network.apply(ops::Unary{ops::UnaryKind::sign}, {output.value});
  KernelNames kernels;
  expectAgreement(network, network.banded(2), {}, kernels);
  EXPECT_EQ(kernels.names.back(), "reference");
}

TEST(Band, IsRefusedUnlessEveryOpReadsAFewRowsOfWhatItMakes) {
  BandedNetwork network(1, f32);
  artifact::Program program = network.banded(0);
  EXPECT_THAT(artifact::validate(program), FailsWith("is out of place"));
  program = network.program();
  program.bands = network.banded(1).bands;
  EXPECT_THAT(artifact::validate(program), FailsWith("op 'op0' cannot run in a band"));
  ops::Port& output = network.graph.outputs[0];
  output.value = network.apply(ops::Softmax{1}, {output.value});
  EXPECT_THAT(artifact::validate(network.banded(1)), FailsWith("cannot run in a band"));
}

}  // namespace
}  // namespace quench::runtime
