// Replaces the functions with which this test program allocates, to count their calls.
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

#include <malloc.h>

#include "runtime/schedule.h"
#include "tests/runtime/mock_device.h"
#include "tests/runtime/positive_rows.h"
#include "tests/runtime/programs.h"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

// The sanitizers bring their own, which may not be replaced.
#ifndef QUENCH_SANITIZED
void* operator new(size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) {
    return memory;
  }
  throw std::bad_alloc();
}
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's are reserved.
extern "C" int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  ++allocations;
  *memory = memalign(alignment, size);
  return *memory ? 0 : ENOMEM;
}
void* operator new(size_t size, std::align_val_t alignment) {
  if (void* memory = nullptr; posix_memalign(&memory, static_cast<size_t>(alignment), size) == 0) {
    return memory;
  }
  throw std::bad_alloc();
}
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
#endif

namespace quench::runtime {
namespace {

class Allocation : public ::testing::Test {
  void SetUp() override {
#ifdef QUENCH_SANITIZED
    GTEST_SKIP() << "a sanitizer owns operator new";
#else
    ASSERT_GT(allocations.load(), 0) << "operator new is not the one that counts";
#endif
  }
};

TEST_F(Allocation, NoneInBindingOrInARun) {
  for (const ops::ElementType element : {ops::ElementType::f32, ops::ElementType::i8}) {
    testing::Network network(element);
    const auto model = network.model();
    const auto session = Session::create(model, {.threads = 2});
    Schedule schedule(*model, true);
    const ops::Graph& graph = network.graph;
    const std::array inputs{network.tensors[graph.inputs[0].value].view()};
    const std::array outputs{network.tensors[graph.outputs[0].value].mutableView(),
                             network.tensors[graph.outputs[1].value].mutableView()};

    const int64_t before = allocations;
    schedule.bind(3);
    const bool succeeded = (*session)->run(inputs, outputs).ok();
    EXPECT_EQ(allocations, before);
    EXPECT_TRUE(succeeded);
  }
}

TEST_F(Allocation, NoneOnADeviceOrWithAnySessionOption) {
  const testing::MockDevices mock;
  testing::OffloadedNetwork network("full", 64);
  const auto session =
      Session::create(*network.load(), {.threads = 2,
                                        .sharedWorkspace = std::make_shared<SharedWorkspace>(),
                                        .affinity = "rotating",
                                        .waiting = Waiting::sleep});
  const std::array inputs{network.tensors.front().view()};
  const std::array outputs{network.tensors.back().mutableView()};

  const int64_t before = allocations;
  const bool succeeded = (*session)->run(inputs, outputs).ok();
  EXPECT_EQ(allocations, before);
  EXPECT_TRUE(succeeded);
  EXPECT_EQ(mock.runs, 2);
}

TEST_F(Allocation, NoneWhenSizesAndBranchesChange) {
  const testing::PositiveRows rows;
  const auto session = Session::create(*Model::create(rows.program), {.threads = 2});
  std::array<float, testing::PositiveRows::kMostRows * 2> result{};
  const std::array outputs{ops::MutableTensorView{ops::ElementType::f32,
                                                  {testing::PositiveRows::kMostRows, 2},
                                                  reinterpret_cast<std::byte*>(result.data())}};
  for (const std::vector<float>& values :
       {std::vector<float>{1, -2, 3}, {-1}, {4, 5, 6, 7, 8}, {}, {1, -2, 3}}) {
    const ops::Tensor x = ops::Tensor::of({std::ssize(values)}, values);
    const ops::Tensor negates = ops::Tensor::of<ops::Boolean>({}, {ops::Boolean(x.size() == 3)});
    const std::array inputs{x.view(), negates.view()};

    const int64_t before = allocations;
    const bool succeeded = (*session)->run(inputs, outputs).ok();
    const int64_t count = (*session)->outputShape(0)[0];
    EXPECT_EQ(allocations, before);
    EXPECT_TRUE(succeeded);
    EXPECT_EQ(count, std::ranges::count_if(values, [](float value) { return value > 0; }));
  }
}

}  // namespace
}  // namespace quench::runtime
