// Writes an artifact for a microcontroller as C source, with the table of the kernels that it
// needs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace quench::driver {

struct EmbedRequest {
  std::filesystem::path artifact;
  /// A .c file. The header goes beside it.
  std::filesystem::path source;
  /// What the C names start with. By default it comes from the source's stem.
  std::optional<std::string> name;

  std::filesystem::path header() const;
};

struct Embedded {
  std::filesystem::path source;
  std::filesystem::path header;
  /// Of the `quench_micro_artifact`.
  std::string symbol;
  int64_t fileBytes = 0;
  int64_t arenaBytes = 0;
  std::vector<std::string> kernels;
};

Result<Embedded> embed(const EmbedRequest& request);

/// In driver/commands/json.cpp.
std::string toJson(const Embedded& embedded);

}  // namespace quench::driver
