// The `bench` command: how long an artifact takes to load and to run.
#pragma once

#include <filesystem>
#include <optional>

#include "driver/execution/engine.h"
#include "driver/inspect/inspect.h"
#include "driver/text/reporter.h"

namespace quench::driver {

struct BenchRequest {
  std::filesystem::path artifact;
  /// Its first sample is the input. Without it, the input is made up.
  std::optional<std::filesystem::path> data;
  int threads = 1;
  /// Runs go on for this long, and there are at least five.
  double seconds = 1;
  bool profile = false;
  Deployment deployment;

  Status check() const;
};

struct StepTime {
  /// One op, or the members of a fused group or a region.
  std::vector<OpSummary> ops;
  std::string kernel;
  double medianMs = 0;
  /// The index of the first op.
  size_t firstNode = 0;
  /// For each op of a region, if its plugin tells. Of ops that ran as one, the first takes it all.
  std::vector<double> deviceMs;
};

struct Benchmark {
  std::string instructionSet;
  int threads = 1;
  /// Loading plus the first run. It is cold only if the process has run nothing before.
  double coldMs = 0;
  size_t runs = 0;
  double minMs = 0;
  double medianMs = 0;
  double p90Ms = 0;
  int64_t workspaceBytes = 0;
  /// From runs of their own, so that profiling does not slow the figures above.
  std::vector<StepTime> profile;
  std::vector<runtime::DeviceInUse> devices;
  runtime::CacheUse deviceCache;

  /// Sets the count and the percentiles, from the time of each run.
  void setTimes(const std::vector<double>& times);
};

/// The inputs that `bench` times.
Result<std::vector<ops::Tensor>> chooseInputs(const BenchRequest& request,
                                              const artifact::Program& program, Reporter& reporter);

Result<Benchmark> bench(const BenchRequest& request, Reporter& reporter);

}  // namespace quench::driver
