#include "driver/execution/process_memory.h"

#include <charconv>

#include <malloc.h>
#include <sys/resource.h>

#include "driver/execution/child_process.h"

namespace quench::driver {
namespace {

using Work = std::function<Result<std::vector<double>>()>;

/// Starts the message that holds an error. Every other one is a figure.
constexpr char kFailure = '!';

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

void measureAndSend(const Work& work, const Messenger& send) {
  const Result<std::vector<double>> figures = measure(work);
  if (!figures.ok()) {
    send(text(kFailure, figures.error().message()));
    return;
  }
  for (const double figure : *figures) {
    send(text(figure));
  }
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
  FreshRun run;
  Status status;
  const auto receive = [&](std::string_view message) {
    if (message.starts_with(kFailure)) {
      status = fail(message.substr(1));
    } else {
      std::from_chars(std::to_address(message.begin()), std::to_address(message.end()),
                      run.figures.emplace_back());
    }
  };
  QUENCH_ASSIGN(const std::optional<Mishap> mishap,
                runInChild([&](const Messenger& send) { measureAndSend(work, send); }, receive));
  QUENCH_REQUIRE(!mishap, "the model ", mishap->what, " in the process that measures it");
  QUENCH_TRY(status);
  run.peakBytes = static_cast<int64_t>(run.figures.back());
  run.figures.pop_back();
  return run;
}

}  // namespace quench::driver
