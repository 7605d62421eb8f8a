// A session that runs for long holds no more than it did after its first runs.
#include <filesystem>
#include <fstream>

#include <gtest/gtest.h>
#include <malloc.h>

#include "artifact/writer.h"
#include "runtime/quench.h"
#include "runtime/session.h"
#include "tests/runtime/mock_device.h"
#include "tests/runtime/positive_rows.h"

namespace quench::runtime {
namespace {

/// The bytes of the heap in use, the pages of address space, the descriptors and the threads.
std::array<int64_t, 4> holdings() {
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return {static_cast<int64_t>(mallinfo2().uordblks), pages, count("/proc/self/fd"),
          count("/proc/self/task")};
}

/// `run` is given the number of the run, and says whether that went as it should.
template <class Run>
void expectNoLeak(int runs, const Run& run) {
  const auto holdingsAfter = [&](int count) {
    int wrong = 0;
    for (int number = 0; number < count; ++number) {
      wrong += run(number) ? 0 : 1;
    }
    EXPECT_EQ(wrong, 0);
    return holdings();
  };
  // Freed blocks count as in use while a thread's cache holds them, so that must fill first.
  for (int round = 0; round < 16; ++round) {
    holdingsAfter(100);
  }
  const auto before = holdingsAfter(100);
  EXPECT_EQ(holdingsAfter(runs), before);
}

class Leaks : public ::testing::Test {
#ifdef QUENCH_SANITIZED
  void SetUp() override { GTEST_SKIP() << "a sanitizer owns the heap"; }
#endif
};

TEST_F(Leaks, NoneInAMillionRunsThatChangeSizeAndBranchOrFail) {
  const std::string bytes = artifact::write(testing::PositiveRows().program);
  quench_model* model = nullptr;
  quench_session* session = nullptr;
  ASSERT_EQ(quench_model_load_memory(bytes.data(), bytes.size(), nullptr, &model), nullptr);
  ASSERT_EQ(quench_session_create(model, nullptr, &session), nullptr);
  const std::array<float, 9> x{1, 2, 3, 4, 5, 6, 7, 8, 9};
  std::array<float, testing::PositiveRows::kMostRows * 2> rows{};

  expectNoLeak(1'000'000, [&](int number) {
    const int64_t length = number % 10;
    const uint8_t negates = number / 10 % 2;
    const std::array inputs{quench_input{x.data(), {QUENCH_F32, 1, {length}}},
                            quench_input{&negates, {QUENCH_BOOL, 0, {}}}};
    quench_output output{rows.data(), sizeof(rows), {}};
    if (quench_error* error = quench_session_run(session, inputs.data(), 2, &output, 1)) {
      quench_error_free(error);
      return length > testing::PositiveRows::kMostRows;
    }
    return output.type.shape[0] == length;
  });
  quench_session_free(session);
  quench_model_free(model);
}

TEST_F(Leaks, NoneOnADeviceWithThreadsThatSleep) {
  const testing::MockDevices mock;
  testing::OffloadedNetwork network("full", 64);
  const auto session = Session::create(*network.load(), {.threads = 2, .waiting = Waiting::sleep});
  const std::array inputs{network.tensors.front().view()};
  const std::array outputs{network.tensors.back().mutableView()};
  const int buffers = mock.buffers;
  expectNoLeak(1000, [&](int) { return (*session)->run(inputs, outputs).ok(); });
  EXPECT_EQ(mock.buffers, buffers);
}

}  // namespace
}  // namespace quench::runtime
