// The `run` command: results, and on request every tensor, written to files.
#pragma once

#include <filesystem>
#include <optional>

#include "driver/execution/engine.h"
#include "driver/text/reporter.h"

namespace quench::driver {

struct RunRequest {
  /// An artifact, a split.json, or IR at any stage in a file that ends in `.mlir`.
  std::filesystem::path model;
  std::filesystem::path data;
  /// A `.npz`, or for a folder of samples a folder of them.
  std::filesystem::path result;
  /// By default the runtime for an artifact, and the simulator for IR.
  std::optional<EngineKind> engine;
  std::optional<int> threads;
  std::optional<std::filesystem::path> dumpFolder;
  Deployment deployment;
  /// For a split.
  bool oneAtATime = false;
};

/// Gives the number of samples.
Result<size_t> runToFiles(const RunRequest& request, Reporter& reporter);

}  // namespace quench::driver
