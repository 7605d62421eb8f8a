#include "driver/execution/process_memory.h"

#include <array>
#include <cerrno>
#include <cstring>

#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

namespace quench::driver {
namespace {

using Work = std::function<Result<std::vector<double>>()>;

/// The child has written a message in place of its figures.
constexpr int kFailed = 1;

double peakResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024;
}

/// The last figure is the growth.
Result<std::vector<double>> measure(const Work& work) try {
  const double before = peakResidentBytes();
  QUENCH_ASSIGN(std::vector<double> figures, work());
  figures.push_back(peakResidentBytes() - before);
  return figures;
} catch (const std::exception& error) {
  return fail(error.what());
}

[[noreturn]] void runChild(const Work& work, int pipe) {
  const Result<std::vector<double>> figures = measure(work);
  llvm::raw_fd_ostream stream(pipe, /*shouldClose=*/false, /*unbuffered=*/true);
  if (figures.ok()) {
    stream.write(reinterpret_cast<const char*>(figures->data()), figures->size() * sizeof(double));
  } else {
    stream << figures.error().message();
  }
  // The parent's files and buffers are not the child's to close.
  _exit(figures.ok() ? 0 : kFailed);
}

}  // namespace

void returnFreeMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

Result<FreshRun> runInFreshProcess(const Work& work) {
  // Memory that is free but still resident would serve the child without showing as growth.
  returnFreeMemory();
  std::array<int, 2> ends{};
  QUENCH_REQUIRE(pipe(ends.data()) == 0, "cannot make a pipe: ", llvm::sys::StrError());
  const pid_t child = fork();
  if (child == 0) {
    runChild(work, ends[1]);
  }
  const int forkError = errno;
  close(ends[1]);
  llvm::SmallString<0> reply;
  const bool isRead = !llvm::errorToBool(llvm::sys::fs::readNativeFileToEOF(ends[0], reply));
  close(ends[0]);
  QUENCH_REQUIRE(child > 0, "cannot start a process: ", llvm::sys::StrError(forkError));
  int status = 0;
  llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0);
  QUENCH_REQUIRE(WIFEXITED(status), "the process that measures was ended by signal ",
                 WTERMSIG(status));
  QUENCH_REQUIRE(WEXITSTATUS(status) != kFailed, std::string(reply));
  QUENCH_REQUIRE(isRead && reply.size() >= sizeof(double),
                 "the process that measures gave nothing");
  FreshRun run{std::vector<double>(reply.size() / sizeof(double))};
  std::memcpy(run.figures.data(), reply.data(), run.figures.size() * sizeof(double));
  run.peakBytes = static_cast<int64_t>(run.figures.back());
  run.figures.pop_back();
  return run;
}

}  // namespace quench::driver
