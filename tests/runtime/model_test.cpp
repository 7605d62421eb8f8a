#include "runtime/model.h"

#include "artifact/writer.h"
#include "runtime/processors.h"
#include "tests/runtime/c_client.h"
#include "tests/runtime/programs.h"
#include "tests/runtime/scratch_folder.h"
#include "tests/support/outcomes.h"

namespace quench::runtime {
namespace {

using quench::testing::FailsWith;
using quench::testing::Succeeds;

using Files = testing::ScratchFolder;

TEST_F(Files, AnArtifactRunsFromItsMapping) {
  const testing::Network network(ops::ElementType::f32);
  const auto model = Model::load(write("network.qm", artifact::write(network.program())));
  ASSERT_THAT(model, Succeeds());
  network.expectSessionAgrees(**Session::create(*model, {}));
}

TEST_F(Files, ErrorsNameTheFileAndTheCause) {
  const std::string whole = artifact::write(testing::Network(ops::ElementType::i8).program());
  EXPECT_THAT(Model::load(write("empty.qm", "")), FailsWith("empty.qm: the file is empty"));
  EXPECT_THAT(Model::load(write("cut.qm", whole.substr(0, 500))),
              ::testing::AllOf(FailsWith("cut.qm: "), FailsWith("truncated")));
  EXPECT_THAT(Model::load(folder + "/absent.qm"), FailsWith("absent.qm: cannot open the file"));
  EXPECT_THAT(Model::load(folder), FailsWith("it is a folder"));
}

TEST_F(Files, TheCApiWorksFromC) {
  testing::PlannedGraph planned;
  planned.output(planned.apply(
      ops::Unary{ops::UnaryKind::neg},
      {planned.apply(ops::Transpose{{1, 0}}, {planned.input(ops::ElementType::f32, {2, 3})})}));
  planned.graph.values.back().quantization = {0.5F, 3};
  const std::string bytes = artifact::write(planned.program());
  EXPECT_STREQ(quench_test_c_client(write("negate.qm", bytes).c_str(), bytes.data(), bytes.size()),
               nullptr);
}

TEST_F(Files, TheTightestCgroupQuotaCounts) {
  EXPECT_EQ(cgroupProcessors(folder), std::nullopt);
  write("proc/self/cgroup", "0::/outer/inner\n");
  write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroupProcessors(folder), std::nullopt);
  write("sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroupProcessors(folder), 3);

  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroupProcessors(folder), 2);
}

TEST(InstructionSet, TheEnvironmentCapsItOrIsRefused) {
  const testing::Network network(ops::ElementType::i8);
  for (const char* cap : {"portable", "avx2", "avxvnni", "avx512"}) {
    const testing::ScopedVariable capped("QUENCH_ISA", cap);
    const auto model = network.model();
    // A narrower set is the right answer on a CPU that lacks the one asked for.
    const std::string_view order = "portable avx2 avxvnni avx512";
    EXPECT_LE(order.find(model->instructionSet()), order.find(cap));
    network.expectSessionAgrees(**Session::create(model, {.threads = 2}));
  }
  const testing::ScopedVariable unknown("QUENCH_ISA", "sse9");
  EXPECT_THAT(Model::create(network.program()),
              FailsWith("QUENCH_ISA: 'sse9' is not one of portable, avx2, avxvnni, avx512"));
}

}  // namespace
}  // namespace quench::runtime
