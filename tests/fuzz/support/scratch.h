// Files for the targets whose parsers take a path.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "tests/fuzz/target.h"

namespace quench::testing {

/// A new temporary folder, which lasts as long as this does.
class Scratch {
 public:
  Scratch() : folder_(std::filesystem::temp_directory_path() / "quench-fuzz-XXXXXX") {
    require(mkdtemp(folder_.data()) != nullptr, "a temporary folder can be made");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  const std::string& folder() const { return folder_; }

  /// Gives the path. The name may lead through folders that are not there yet.
  std::string write(std::string_view name, std::string_view contents) const {
    const std::filesystem::path path = std::filesystem::path(folder_) / name;
    std::filesystem::create_directories(path.parent_path());
    // Some file systems write a file to the disk at once if it replaces another's contents.
    std::filesystem::remove(path);
    std::ofstream(path, std::ios::binary) << contents;
    return path;
  }

 private:
  std::string folder_;
};

}  // namespace quench::testing
