#include "driver/commands/new_plugin.h"

#include "artifact/region_rules.h"
#include "data/file_set.h"
#include "data/files.h"

namespace quench::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPlaceholder = "@NAME@";

struct Template {
  std::string_view file;
  std::string_view contents;
};

/// The headers come too, so that the plugin builds wherever Quench was installed from.
constexpr Template kTemplates[] = {{
                                       "quench_@NAME@.json",
#include "driver/plugin_template/manifest.json.inc"
                                   },
                                   {
                                       "plugin.c",
#include "driver/plugin_template/plugin.c.inc"
                                   },
                                   {
                                       "CMakeLists.txt",
#include "driver/plugin_template/project.cmake.inc"
                                   },
                                   {
                                       "quench_plugin.h",
#include "driver/plugin_template/quench_plugin.h.inc"
                                   },
                                   {
                                       "quench_region.h",
#include "driver/plugin_template/quench_region.h.inc"
                                   }};

/// A valid name has no character that C, JSON or CMake would take for code.
std::string withName(std::string_view pattern, std::string_view name) {
  std::string filled(pattern);
  for (size_t at = filled.find(kPlaceholder); at != std::string::npos;
       at = filled.find(kPlaceholder, at)) {
    filled.replace(at, kPlaceholder.size(), name);
  }
  return filled;
}

/// `My NPU (v2)` gives `my-npu-v2`.
std::string nameAfter(const fs::path& folder) {
  std::error_code error;
  const fs::path whole = (fs::absolute(folder, error) / "").lexically_normal().parent_path();
  std::string name;
  bool isAfterGap = false;
  for (const char letter : data::lowerCase(whole.filename().string())) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_') {
      name += text(isAfterGap ? "-" : "", letter);
      isAfterGap = false;
    } else {
      isAfterGap = !name.empty();
    }
  }
  return name;
}

}  // namespace

Result<NewPlugin> writeNewPlugin(const fs::path& folder, const std::optional<std::string>& name) {
  QUENCH_REQUIRE(!folder.empty(), "the folder's name is empty");
  NewPlugin plugin{name ? *name : nameAfter(folder)};
  const std::string_view advice = name ? "" : "; choose one with --name";
  if (const Status valid = artifact::checkTargetName(plugin.name); !valid.ok()) {
    return fail(valid.error().message(), advice);
  }
  QUENCH_REQUIRE(plugin.name != "cpu", "'cpu' cannot be the name of a plugin", advice);
  QUENCH_REQUIRE(!plugin.name.starts_with('-'), "a command would take the name '", plugin.name,
                 "' for an option");
  for (const Template& each : kTemplates) {
    const fs::path& path = plugin.files.emplace_back(folder / withName(each.file, plugin.name));
    std::error_code error;
    QUENCH_REQUIRE(!fs::exists(fs::symlink_status(path, error)), path.string(),
                   ": exists already, so nothing was written; choose another folder");
  }
  QUENCH_TRY(data::createFolder(folder));
  std::vector<std::string> contents(plugin.files.size());
  data::FileSet files;
  for (size_t index = 0; index < plugin.files.size(); ++index) {
    contents[index] = withName(kTemplates[index].contents, plugin.name);
    QUENCH_TRY(files.add(plugin.files[index], contents[index]));
  }
  QUENCH_TRY(files.publish());
  return plugin;
}

}  // namespace quench::driver
