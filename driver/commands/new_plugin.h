// `quench plugin new`: writes the sources of a small plugin that works.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace quench::driver {

struct NewPlugin {
  std::string name;
  std::vector<std::filesystem::path> files;
};

/// Without a name, it makes one from the folder's. The folder may exist, but nothing is written if
/// one of the files does.
Result<NewPlugin> writeNewPlugin(const std::filesystem::path& folder,
                                 const std::optional<std::string>& name);

std::string toJson(const NewPlugin& plugin);

}  // namespace quench::driver
