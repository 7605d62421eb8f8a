// Writes a model out before it is an artifact: as ONNX, or as MLIR bytecode to go on from.
#pragma once

#include "driver/options/options.h"
#include "driver/text/reporter.h"

namespace quench::driver {

struct WrittenFile {
  std::filesystem::path path;
  int64_t bytes = 0;
};

struct Written {
  /// The last one that ran.
  Stage stage;
  /// Known once the quantize stage has run.
  std::optional<Precision> precision;
  std::vector<WrittenFile> files;
};

/// The weights go into `output` + `.data` with `externalData`, or if they need that much room.
Result<Written> exportOnnx(const std::filesystem::path& model, const CompileOptions& options,
                           const std::filesystem::path& output, bool externalData,
                           Reporter& reporter);

Result<Written> saveAfter(Stage stage, const std::filesystem::path& model,
                          const CompileOptions& options, const std::filesystem::path& output,
                          Reporter& reporter);

}  // namespace quench::driver
