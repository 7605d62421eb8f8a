#include "runtime/device.h"

#include <thread>

#include "artifact/region_rules.h"
#include "artifact/writer.h"
#include "runtime/quench.h"
#include "tests/runtime/mock_device.h"
#include "tests/support/guarded_memory.h"
#include "tests/support/outcomes.h"

namespace quench::runtime {
namespace {

using quench::testing::FailsWith;
using quench::testing::OffloadedNetwork;
using quench::testing::Succeeds;
using ::testing::AllOf;
using ::testing::ElementsAre;

class Devices : public ::testing::Test {
 protected:
  testing::MockDevices mock;
  const OffloadedNetwork full{"full"};
  const OffloadedNetwork bare{"bare"};
};

/// Compares each result of each step with the reference's.
class Steps final : public Observer {
 public:
  explicit Steps(const OffloadedNetwork& network) : network_(network) {}

  void stepDone(const Step& step) override {
    for (size_t index = 0; index < step.locations.size(); ++index) {
      EXPECT_TRUE(
          testing::sameValues(step.result(index), network_.tensors[step.locations[index].value]));
    }
    seen.push_back(text(step.kernel.substr(step.kernel.find(' ') + 1), ' ', step.locations.size(),
                        ' ', step.deviceNanoseconds));
  }
  bool wantsDeviceTimes() const override { return true; }

  std::vector<std::string> seen;

 private:
  const OffloadedNetwork& network_;
};

TEST_F(Devices, RunRegionsAndTheCpuRunsTheRest) {
  Steps withTimes(full);
  full.expectSessionAgrees(**Session::create(*full.load(), {}), &withTimes);
  EXPECT_THAT(withTimes.seen,
              ElementsAre("full 2 [100, 101, 102]", "elementwise 1 []", "full 1 [100]"));
  Steps without(bare);
  const auto session = *Session::create(*bare.load(), {.threads = 2, .fuse = false});
  bare.expectSessionAgrees(*session, &without);
  bare.expectSessionAgrees(*session);
  EXPECT_THAT(without.seen, ElementsAre("bare 2 []", "elementwise 1 []", "bare 1 []"));
  EXPECT_EQ(mock.runs, 6);
}

TEST_F(Devices, ThePortableCopyNeedsNoPlugin) {
  const OffloadedNetwork network("absent");
  EXPECT_THAT(network.load(),
              AllOf(FailsWith("compiled for target 'absent' 1.0: there is no plugin"),
                    FailsWith("quench_absent.so to QUENCH_PLUGIN_PATH"), FailsWith("--portable")));
  network.expectSessionAgrees(**Session::create(*network.load({RegionUse::portable}), {}));
  const auto described = *network.load({RegionUse::none});
  EXPECT_EQ(described->kernelName(2), "absent");
  EXPECT_THAT(Session::create(described, {}), FailsWith("without its devices"));
}

TEST_F(Devices, OnlyTheyRunAStrippedProgram) {
  artifact::Program program = full.program();
  artifact::stripPortableCopy(program);
  full.expectSessionAgrees(**Session::create(*Model::create(program, {.cacheFolder = ""}), {}));
  EXPECT_THAT(Model::createPortable(program),
              AllOf(FailsWith("only 'full' can run"), FailsWith("without --strip-portable")));
  EXPECT_THAT(Model::create(program, {RegionUse::none}), Succeeds());
}

TEST_F(Devices, ADamagedBlobNamesBothVersionsAndLeaksNothing) {
  artifact::Program program = full.program();
  program.regions[1].blob = program.regions[1].blob.first(40);
  EXPECT_THAT(
      Model::create(program, {.cacheFolder = ""}),
      AllOf(FailsWith(
                "plugin 'full' 2.0 cannot load the blob that version 1.0 compiled for region 1"),
            FailsWith("truncated"), FailsWith("compile the model again")));
}

TEST_F(Devices, AFailedRunNamesTheTargetAndTheSessionStaysUsable) {
  const auto session = *Session::create(*full.load(), {});
  ops::Tensor output = full.tensors.back();
  mock.runFailure = "it is too hot";
  EXPECT_THAT(session->run(std::array{full.tensors[0].view()}, std::array{output.mutableView()}),
              FailsWith("target 'full' failed in region 0: it is too hot"));
  mock.runFailure.clear();
  full.expectSessionAgrees(*session);
}

TEST_F(Devices, AreSharedByIndexAndOptions) {
  const auto first = *full.load();
  EXPECT_EQ(mock.lastOpen, "0 lanes=2");
  const auto same = *full.load({.device = "full=0", .targetOptions = {"lanes=2"}});
  EXPECT_EQ(mock.opens, 1);
  const auto wider = *full.load({.targetOptions = {"lanes=3", "full.lanes=8"}});
  EXPECT_EQ(mock.lastOpen, "0 lanes=8");
  const auto second = *full.load({.device = "1"});
  EXPECT_EQ(mock.lastOpen, "1 lanes=2");
  EXPECT_EQ(mock.devices, 3);
  EXPECT_THAT(second->devices(), ElementsAre(::testing::FieldsAre("full", 1U, "mock 1")));
}

TEST_F(Devices, OptionsTakeEffectOrAreRefused) {
  const auto with = [&](const std::string& setting) {
    return full.load({.targetOptions = {setting}});
  };
  EXPECT_THAT(with("planes=2"),
              FailsWith("target 'full' has no option 'planes'; use one of lanes, unroll"));
  EXPECT_THAT(with("full.planes=2"), FailsWith("has no option 'planes'"));
  EXPECT_THAT(with("lanes=9"), FailsWith("must be at most 8, but is '9'"));
  EXPECT_THAT(with("lanes"), FailsWith("is not KEY=VALUE"));
  EXPECT_THAT(with("gpu.lanes=2"), FailsWith("no target 'gpu', only full"));
  EXPECT_THAT(with("unroll=true"), FailsWith("give it to quench compile"));
  EXPECT_THAT(full.load({.device = "2"}), FailsWith("device 2 of target 'full': it has 2 devices"));
  EXPECT_THAT(bare.load({.device = "1"}), FailsWith("it has 1 device,"));
  EXPECT_THAT(full.load({.device = "gpu=0"}), FailsWith("no target 'gpu'"));
  for (const char* device : {"-1", "first", "0,", "full=", "4294967296"}) {
    EXPECT_THAT(full.load({.device = device}), FailsWith("write INDEX or TARGET=INDEX")) << device;
  }
  EXPECT_THAT(full.load({RegionUse::portable, "0"}), FailsWith("use no device"));
  EXPECT_THAT(Model::create(testing::Network(ops::ElementType::i8).program(), {.device = "0"}),
              FailsWith("runs on the CPU alone"));
  EXPECT_THAT(full.load({.maxScratch = 499}), FailsWith("needs 500 bytes of device scratch"));
  EXPECT_THAT(full.load({.maxScratch = 500}), Succeeds());
}

TEST_F(Devices, FastMemoryIsHeldFromTheTopOrSharedAtTheBottom) {
  const ModelOptions holding{.holdsFastMemory = true};
  const OffloadedNetwork small("full", 300);
  const OffloadedNetwork large("full", 600);
  EXPECT_THAT(OffloadedNetwork("full", 1025).load(),
              FailsWith("the device has 1024; compile it with --fast-memory 1024"));
  auto held = *small.load(holding);
  EXPECT_EQ(mock.lastLoad.fast_memory_offset, 704U);
  EXPECT_TRUE(mock.lastLoad.fast_memory_is_exclusive);
  {
    const std::array sharing{*large.load(), *large.load({.targetOptions = {"lanes=1"}})};
    EXPECT_EQ(mock.lastLoad.fast_memory_offset, 0U);
    EXPECT_EQ(mock.lastLoad.fast_memory_bytes, 600U);
    EXPECT_FALSE(mock.lastLoad.fast_memory_is_exclusive);
    EXPECT_THAT(small.load(holding), FailsWith("other models hold too much"));
    EXPECT_THAT(small.load({.device = "1", .holdsFastMemory = true}), Succeeds());
  }
  const auto below = *small.load(holding);
  EXPECT_EQ(mock.lastLoad.fast_memory_offset, 384U);
  EXPECT_THAT(large.load(), FailsWith("needs 600 of the device's 1024 bytes"));
  held.reset();
  EXPECT_THAT(small.load(holding), Succeeds());
  EXPECT_EQ(mock.lastLoad.fast_memory_offset, 704U);
}

TEST_F(Devices, EachSessionHasAQueueAndItsWorkspaceFromTheDevice) {
  const auto model = *full.load();
  const auto first = *Session::create(model, {});
  const testing::GuardedMemory memory(Session::workspaceBytes(*model, {}));
  const auto second = *Session::create(model, {.workspace = memory.bytes()});
  full.expectSessionAgrees(*second);
  EXPECT_EQ(mock.queues, 2);
  EXPECT_EQ(mock.buffers, 1);
}

TEST_F(Devices, EightThreadsLoadRunAndFreeAtOnce) {
  for (const auto& [target, fastBytes] : {std::pair{"bare", 0}, {"full", 0}, {"full", 128}}) {
    const OffloadedNetwork network(target, fastBytes);
    const auto common = *network.load();
    std::array<std::jthread, 8> callers;
    for (size_t index = 0; index < callers.size(); ++index) {
      callers[index] = std::jthread([&, index] {
        for (int round = 0; round < 5; ++round) {
          const auto model =
              index < 4 ? common : *network.load({.holdsFastMemory = index % 2 == 0});
          const auto session = *Session::create(model, {});
          for (int run = 0; run < 10; ++run) {
            network.expectSessionAgrees(*session);
          }
        }
      });
    }
  }
  EXPECT_EQ(mock.runs, 3 * 8 * 5 * 10 * 2);
}

TEST_F(Devices, ARegionRunsIfAnyOfItsOpsIsOnABranchThatIsTaken) {
  for (const bool side : {false, true}) {
    testing::PlannedGraph planned;
    const ops::ValueId x = planned.input(ops::ElementType::f32, {4});
    const ops::ValueId flag =
        planned.input(ops::Tensor::of<ops::Boolean>({}, {ops::Boolean(side)}));
    const ops::ValueId negated = planned.apply(ops::Unary{ops::UnaryKind::neg}, {x});
    const ops::ValueId size = planned.apply(ops::Unary{ops::UnaryKind::abs}, {x});
    planned.output(planned.apply(ops::Choose{{4}}, {flag, negated, size}));
    planned.targets = {{"bare"}};
    for (const uint32_t count : {1, 2}) {
      const artifact::RegionFile blob(planned.graph, 0, count);
      planned.regions = {{0, count, 0, blob.bytes()}};
      mock.runs = 0;
      planned.expectSessionAgrees(
          **Session::create(*Model::create(planned.program(), {.cacheFolder = ""}), {}));
      EXPECT_EQ(mock.runs, side || count == 2 ? 1 : 0);
    }
  }
}

TEST_F(Devices, ListThemselvesAndTuneBlobs) {
  const auto device = *Device::open({"full"}, 0);
  EXPECT_STREQ(listDevices(device->plugin())->at(1).name, "mock 1");
  const std::string blob = "blob";
  EXPECT_EQ(*device->tune(std::as_bytes(std::span(blob))), "blob!");
  const auto plain = *Device::open({"bare"}, 0);
  EXPECT_EQ(listDevices(plain->plugin())->size(), 1U);
  EXPECT_EQ(*plain->tune(std::as_bytes(std::span(blob))), "");
}

TEST_F(Devices, TheCApiPassesEachOptionOn) {
  const std::string file = artifact::write(OffloadedNetwork("full", 64).program());
  const auto load = [&](const quench_model_options& options) -> Status {
    quench_model* model = nullptr;
    quench_error* error = quench_model_load_memory(file.data(), file.size(), &options, &model);
    Status status = error ? fail(quench_error_message(error)) : Status();
    quench_error_free(error);
    quench_model_free(model);
    return status;
  };
  quench_model_options options = QUENCH_MODEL_OPTIONS_INIT;
  options.portable = 1;
  EXPECT_THAT(load(options), Succeeds());
  EXPECT_EQ(mock.opens, 0);
  const char* settings[] = {"lanes=5", nullptr};
  options = {sizeof(options), 0, "1", settings, 1, "", 1, 500};
  EXPECT_THAT(load(options), Succeeds());
  EXPECT_EQ(mock.lastOpen, "1 lanes=5");
  EXPECT_TRUE(mock.lastLoad.fast_memory_is_exclusive);
  options.max_scratch = 0;
  EXPECT_THAT(load(options), FailsWith("the cap is 0"));
  options.target_option_count = 2;
  EXPECT_THAT(load(options), FailsWith("target option 1 is NULL"));
  options.struct_size -= 8;
  EXPECT_THAT(load(options), FailsWith("QUENCH_MODEL_OPTIONS_INIT"));
}

}  // namespace
}  // namespace quench::runtime
