// Declining, blobs, the cache, and the extensions.
#include <cstring>
#include <thread>

#include <gmock/gmock.h>

#include "tests/opencl/host.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace quench::testing {
namespace {

using ops::ValueId;
using ::testing::HasSubstr;
using enum ops::ElementType;

/// Each layer is a convolution, a clamp and a table.
struct Layers : WorkedGraph {
  explicit Layers(int count = 2, uint32_t seed = 1) : WorkedGraph(seed) {
    const ops::Conv conv{{{1, 1}, {1, 1}, {1, 1}, {1, 1}}, 1, ops::Rescale{{3}, {}, i8, -5}};
    ValueId value = input(i8, {1, 8, 8, 8});
    for (int layer = 0; layer < count; ++layer) {
      value = applyWeighted(conv, value, {8, 3, 3, 8});
      value = apply(ops::Unary{ops::UnaryKind::clamp, -100, 100}, {value});
      value = apply(ops::Lookup{}, {value, constant(noise(i8, {256}))});
    }
    output(value);
    blob = compile(graph).blob;
  }

  std::string blob;
};

/// How much `body` adds to one of the spy's counts.
template <class Body>
int countOf(const std::atomic<int>& counter, Body body) {
  const int before = counter;
  body();
  return counter - before;
}

TEST(Compile, GivesTheSameBytesAndReusesMemory) {
  EXPECT_EQ(Layers().blob, Layers().blob);
  EXPECT_NE(Layers().blob, Layers(2, 7).blob);
  // Two tensors of 512 bytes, each with 64 of padding.
  EXPECT_EQ(compile(Layers(10).graph).result.scratch_bytes, 2 * (512 + 64));
}

TEST(Compile, DeclinesAnOpWithTheReason) {
  const auto reasonFor = [](ops::ElementType type, const ops::Extents& shape, const auto& add) {
    WorkedGraph worked;
    const ValueId first = worked.input(f32, {4});
    worked.output(worked.apply(ops::Unary{ops::UnaryKind::abs}, {first}));
    worked.output(add(worked, worked.input(type, shape)));
    const Compiled compiled = compile(worked.graph);
    EXPECT_EQ(compiled.status, QUENCH_DECLINED);
    EXPECT_EQ(compiled.result.declined_op, 2);
    return std::string(compiled.message.text);
  };
  const auto applying = [](const ops::Op& op) {
    return [op](WorkedGraph& worked, ValueId x) { return worked.apply(op, {x}); };
  };
  EXPECT_EQ(reasonFor(f32, {4}, applying(ops::Softmax{})), "it has no kernel for softmax");
  EXPECT_EQ(reasonFor(i64, {4}, applying(ops::Transpose{{0}})),
            "it takes only f32 and i8, not i64");
  EXPECT_EQ(reasonFor(i8, {4}, applying(ops::Unary{ops::UnaryKind::abs})),
            "it computes abs only in f32");
  EXPECT_EQ(reasonFor(f32, {1, 2, 2, 2, 1},
                      applying(ops::Pool{ops::PoolKind::max, {1, 1, 1}, ops::Window::dense(3)})),
            "its windows have one or two dimensions");
  EXPECT_EQ(reasonFor(f32, {1, 1},
                      [](WorkedGraph& worked, ValueId x) {
                        const ValueId bias = worked.constant(worked.noise(f32, {1}));
                        return worked.apply(ops::Linear{}, {x, x, bias});
                      }),
            "its weights, bias and scales must be constants");
}

TEST(Load, RefusesADamagedBlob) {
  const Layers layers(1);
  Device& device = Device::shared();
  for (size_t at = 0; at < layers.blob.size(); ++at) {
    std::string changed = layers.blob;
    changed[at] ^= 0x10;
    const bool isFormat = at >= 4 && at < 8;
    ASSERT_EQ(device.load(changed), nullptr) << at;
    ASSERT_THAT(
        device.message.text,
        HasSubstr(isFormat ? "reads formats up to 1; upgrade the plugin" : "blob is damaged"));
    ASSERT_EQ(device.load(layers.blob.substr(0, at)), nullptr) << at;
    ASSERT_THAT(device.message.text, HasSubstr("compile the model again"));
  }
}

TEST(Load, IgnoresWhatALaterVersionAppendsToABlob) {
  const Layers layers(1);
  std::string blob = layers.blob + "a later hint";
  // The header's second word is the FNV-1a hash of all that follows it.
  uint64_t checksum = 0xCBF29CE484222325;
  for (const char byte : blob.substr(2 * sizeof(checksum))) {
    checksum = (checksum ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  }
  std::memcpy(&blob[sizeof(checksum)], &checksum, sizeof(checksum));
  EXPECT_TRUE(Device::shared().agrees(Device::shared().load(blob), layers));
}

TEST(Compile, ChecksEveryShapeThatAKernelReliesOn) {
  const Layers layers(1);
  for (size_t value = 0; value < layers.graph.values.size(); ++value) {
    for (size_t axis = 0; axis < layers.graph.values[value].type.rank(); ++axis) {
      ops::Graph graph = layers.graph;
      ops::Dim& extent = graph.values[value].type.shape[axis];
      extent = extent.value() + 1;
      // A kernel checks each tap against the input's height and width, so any of those is safe.
      const bool isSafe = value == graph.inputs[0].value && (axis == 1 || axis == 2);
      EXPECT_EQ(compile(graph).status == QUENCH_OK, isSafe) << value << ' ' << axis;
    }
  }
}

TEST(Cache, ASecondLoadBuildsNoProgram) {
  const Layers layers;
  std::string entry;
  EXPECT_EQ(countOf(spy().sourcePrograms, [&] { Device().load(layers.blob, {}, &entry); }), 1);
  ASSERT_FALSE(entry.empty());

  Device device;
  std::string again;
  const auto loadAndRun = [&] {
    EXPECT_TRUE(device.agrees(device.load(layers.blob, entry, &again), layers));
  };
  EXPECT_EQ(countOf(spy().sourcePrograms, loadAndRun), 0);
  EXPECT_TRUE(again.empty());
}

TEST(Cache, AnEntryOfNoUseIsReplaced) {
  const Layers layers;
  std::string entry;
  Device::shared().load(layers.blob, {}, &entry);
  std::string flipped = entry;
  flipped[entry.size() / 2] ^= 1;
  for (const std::string& cached : {flipped, entry.substr(0, 100), entry}) {
    Device device;
    std::string written;
    spy().refusesBinaries = cached == entry;
    const auto loadAndRun = [&] {
      EXPECT_TRUE(device.agrees(device.load(layers.blob, cached, &written), layers));
    };
    EXPECT_EQ(countOf(spy().binaryPrograms, loadAndRun), cached == entry ? 1 : 0);
    spy().refusesBinaries = false;
    EXPECT_FALSE(written.empty());
  }
}

TEST(Run, KeepsTensorsOnTheDeviceAndAllocatesNoBuffer) {
  const Layers layers(5);
  Device& device = Device::shared();
  quench_program* program = device.load(layers.blob);
  quench_queue* queue = nullptr;
  ASSERT_EQ(plugin().queues->create(device.handle, &queue, &device.message), QUENCH_OK);
  ASSERT_EQ(plugin().queues->prepare(device.handle, queue, program, &device.message), QUENCH_OK);
  const auto run = [&] { EXPECT_TRUE(device.agrees(program, layers, queue)); };
  EXPECT_EQ(countOf(spy().buffers, run), 0);
  EXPECT_EQ(countOf(spy().transfers, run), 2);
  EXPECT_EQ(countOf(spy().launches, run), 5);
  plugin().queues->destroy(device.handle, queue);
}

TEST(Run, RefusesBuffersOfOtherSizes) {
  WorkedGraph other;
  other.output(other.apply(ops::Reshape{{3}}, {other.input(i8, {3})}));
  Device& device = Device::shared();
  EXPECT_THAT(device.agrees(device.load(Layers().blob), other).message(),
              HasSubstr("compiled for other tensors"));
}

TEST(Queues, RunOneProgramAtOnceOnDifferentInputs) {
  constexpr int kThreads = 4;
  Device& device = Device::shared();
  std::deque<WorkedGraph> graphs;
  std::array<quench_queue*, kThreads> queues{};
  for (quench_queue*& queue : queues) {
    WorkedGraph& worked = graphs.emplace_back(graphs.size() + 1);
    ValueId value = worked.input(f32, {5000});
    for (int step = 0; step < 5; ++step) {
      value = worked.apply(ops::Unary{ops::UnaryKind::tanh}, {value});
    }
    worked.output(value);
    ASSERT_EQ(plugin().queues->create(device.handle, &queue, &device.message), QUENCH_OK);
  }
  quench_program* program = device.load(compile(graphs[0].graph).blob);
  ASSERT_TRUE(device.agrees(program, graphs[0]));
  {
    std::array<std::jthread, kThreads> threads;
    for (int index = 0; index < kThreads; ++index) {
      threads[index] = std::jthread([&, index] {
        for (int run = 0; run < 20; ++run) {
          EXPECT_TRUE(device.agrees(program, graphs[index], queues[index]));
        }
      });
    }
  }
  for (quench_queue* queue : queues) {
    plugin().queues->destroy(device.handle, queue);
  }
}

TEST(Buffers, HoldTensorsOfARun) {
  const Layers layers;
  Device& device = Device::shared();
  void* memory = nullptr;
  ASSERT_EQ(plugin().buffers->allocate(device.handle, 1024, &memory, &device.message), QUENCH_OK);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 64, 0);
  const quench_buffer input{memory, 512};
  const quench_buffer output{static_cast<char*>(memory) + 512, 512};
  std::memcpy(input.data, layers.tensors.front().view().data, input.size);
  const quench_run_request request{sizeof(request), nullptr, &input, 1, &output, 1};
  EXPECT_EQ(plugin().run(device.handle, device.load(layers.blob), &request, &device.message),
            QUENCH_OK);
  EXPECT_EQ(std::memcmp(output.data, layers.tensors.back().view().data, output.size), 0);
  plugin().buffers->release(device.handle, memory);
}

TEST(Profiling, GivesTheTimeOfFusedOpsToTheFirst) {
  const Layers layers;
  Device& device = Device::shared();
  std::vector<uint64_t> times(6, 7);
  EXPECT_TRUE(device.agrees(device.load(layers.blob), layers, nullptr, &times));
  const auto some = ::testing::Gt(7);
  EXPECT_THAT(times, ::testing::ElementsAre(some, 0, 0, some, 0, 0));
}

TEST(Tuning, KeepsOnlyAScheduleThatIsFaster) {
  const Layers layers;
  Device& device = Device::shared();
  const auto tuneFor = [&](uint64_t fastGroupSize) {
    std::string tuned;
    spy().fastGroupSize = fastGroupSize;
    EXPECT_EQ(
        plugin().tuning->tune(device.handle, bytesOf(layers.blob), sinkTo(tuned), &device.message),
        QUENCH_OK);
    spy().fastGroupSize = 0;
    return tuned;
  };
  EXPECT_EQ(tuneFor(64), "");
  EXPECT_TRUE(device.agrees(device.load(tuneFor(32)), layers));
  EXPECT_EQ(spy().lastGroupSize, 32);
}

TEST(Devices, AreListedAndOneBeyondThemIsRefused) {
  uint32_t count = 0;
  quench_message message{};
  ASSERT_EQ(plugin().device_list->count(&count, &message), QUENCH_OK) << message.text;
  quench_device_info info{sizeof(info)};
  ASSERT_EQ(plugin().device_list->describe(count - 1, &info, &message), QUENCH_OK);
  EXPECT_STRNE(info.name, "");
  EXPECT_STRNE(info.driver_version, "");
  EXPECT_EQ(plugin().device_list->describe(count, &info, &message), QUENCH_FAILED);
  EXPECT_THAT(message.text, HasSubstr(text("there is no OpenCL device ", count)));
}

TEST(Devices, OneThatRoundsTowardsZeroIsRefused) {
  spy().missingFloatFeatures = CL_FP_ROUND_TO_NEAREST;
  EXPECT_THAT([] { const Device device; },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("round floats to nearest")));
  spy().missingFloatFeatures = 0;
}

TEST(Devices, OneThatFlushesSubnormalsRunsFixedOrderFloatsOnlyIfAllowed) {
  spy().missingFloatFeatures = CL_FP_DENORM;
  Device strict;
  Device lenient({{"allow_flush", "true"}});
  spy().missingFloatFeatures = 0;
  WorkedGraph worked;
  worked.output(worked.apply(ops::Unary{ops::UnaryKind::tanh}, {worked.input(f32, {9})}));
  EXPECT_THAT(strict.agrees(worked).message(),
              ::testing::AllOf(HasSubstr("'op0' (tanh)"), HasSubstr("allow_flush=true")));
  EXPECT_TRUE(lenient.agrees(worked));
  worked.graph.nodes[0].fixedOrder = false;
  EXPECT_TRUE(strict.agrees(worked));
  EXPECT_TRUE(strict.agrees(Layers()));
}

}  // namespace
}  // namespace quench::testing
