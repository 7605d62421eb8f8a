// Reads a target's manifest. docs/manifest.md describes the format.
#pragma once

#include <filesystem>
#include <string_view>

#include "targets/manifest.h"

namespace quench::driver {

Result<targets::Manifest> parseManifest(std::string_view bytes);

/// The file is `quench_NAME.json`, and must state that name. Errors start with the path.
Result<targets::Manifest> readManifest(const std::filesystem::path& path);

}  // namespace quench::driver
