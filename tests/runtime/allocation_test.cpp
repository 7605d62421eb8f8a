// Replaces the global `operator new` of this test program, to count its calls.
#include <atomic>
#include <cstdlib>
#include <new>

#include "runtime/schedule.h"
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
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
#endif

namespace quench::runtime {
namespace {

TEST(Allocation, NoneInBindingOrInARun) {
  for (const ops::ElementType element : {ops::ElementType::f32, ops::ElementType::i8}) {
    testing::Network network(element);
    if (allocations == 0) {
      GTEST_SKIP() << "a sanitizer owns operator new";
    }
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

}  // namespace
}  // namespace quench::runtime
