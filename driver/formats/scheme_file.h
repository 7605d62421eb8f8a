// A scheme as JSON that people can edit. docs/schemes.md describes it.
#pragma once

#include <filesystem>

#include "driver/formats/checkpoint.h"
#include "driver/formats/json_input.h"
#include "driver/text/reporter.h"
#include "quantization/scheme.h"

namespace quench::driver {

inline constexpr int64_t kSchemeVersion = 1;

/// The function is the float model that the scheme is for. The file also keeps what the checkpoint
/// knows of the data: its image options and the inputs' ranges.
std::string writeScheme(const quantization::Scheme& scheme, mlir::func::FuncOp function,
                        const Checkpoint& checkpoint);

class SchemeFile {
 public:
  static Result<SchemeFile> open(const std::filesystem::path& path);

  const std::string& path() const { return path_; }
  /// Gives the checkpoint the default precision, the inputs' ranges and the image options.
  Status restore(Checkpoint& checkpoint, Reporter& reporter) const;
  Result<quantization::Scheme> read(mlir::func::FuncOp function, Precision precision,
                                    Reporter& reporter) const;

 private:
  std::string path_;
  JsonValue root_;
};

}  // namespace quench::driver
