// `bench` for a split: the time and memory of the chain, against those of the whole model.
#pragma once

#include "driver/commands/bench.h"

namespace quench::driver {

struct ChainBenchRequest {
  /// Its artifact is the split.json.
  BenchRequest bench;
  bool oneAtATime = false;
  /// By default the parts are joined again.
  std::optional<std::filesystem::path> whole;
  std::optional<std::filesystem::path> chart;
};

struct Measured {
  Benchmark timing;
  /// Weights, workspace and the tensors at the ports, added up.
  int64_t memoryBytes = 0;
  /// How far a fresh process grew while it loaded and ran the model once.
  int64_t peakBytes = 0;
};

/// Its times are those that it takes within the chain.
struct PartBenchmark {
  std::string file;
  double coldMs = 0;
  double medianMs = 0;
  int64_t memoryBytes = 0;
};

struct ChainBenchmark {
  bool oneAtATime = false;
  Measured whole;
  Measured chain;
  std::vector<PartBenchmark> parts;

  std::string chainLabel() const { return oneAtATime ? "Chain, one at a time" : "Chain"; }
};

/// Forks for the cold runs, so the process must not have opened a device.
Result<ChainBenchmark> benchChain(const ChainBenchRequest& request, Reporter& reporter);

}  // namespace quench::driver
