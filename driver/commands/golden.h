// The `golden` command: inputs with the simulator's results, for `quench-replay` to check a device.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/result.h"
#include "driver/text/reporter.h"

namespace quench::driver {

struct GoldenRequest {
  std::filesystem::path artifact;
  /// Without it, the inputs are noise from `seed`.
  std::optional<std::filesystem::path> data;
  uint64_t seed = 0;
  /// The most to keep.
  size_t samples = 10;
};

struct GoldenFile {
  std::string bytes;
  size_t samples = 0;
};

Result<GoldenFile> makeGoldenFile(const GoldenRequest& request, Reporter& reporter);

}  // namespace quench::driver
