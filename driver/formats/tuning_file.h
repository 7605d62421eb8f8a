// The file in which `--autotune` keeps its choices, for any number of processors and models.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ops/kernel_hint.h"

namespace quench::driver {

struct TuningFile {
  /// By a description of the op, with its types, shapes and attributes.
  using Choices = std::map<std::string, ops::KernelHint>;

  /// By the name of the processor and its instruction set.
  std::map<std::string, Choices> processors;

  /// Errors start with the path.
  static Result<TuningFile> read(const std::filesystem::path& path);
  Status write(const std::filesystem::path& path) const;
};

}  // namespace quench::driver
