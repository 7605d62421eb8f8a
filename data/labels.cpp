#include "data/labels.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "data/files.h"
#include "data/label_list.h"
#include "data/memory_guard.h"
#include "data/npy.h"

namespace quench::data {
namespace {

namespace fs = std::filesystem;

using Classes = std::vector<int64_t>;

Result<Classes> classesByNumber(std::span<const WrittenLabel> labels, int64_t classCount) {
  Classes classes;
  for (const auto& [place, spelling] : labels) {
    const std::optional<double> number = parseNumber(spelling);
    QUENCH_REQUIRE(number && *number == std::floor(*number), place, ": '", spelling,
                   "' is not a class number");
    QUENCH_REQUIRE(*number >= 0 && *number < static_cast<double>(classCount), place, ": the class ",
                   spelling, " is outside the model's range of 0 to ", classCount - 1,
                   *number == static_cast<double>(classCount) ? "; count classes from 0" : "");
    classes.push_back(static_cast<int64_t>(*number));
  }
  return classes;
}

/// Training tools number classes by their sorted names, which can be redone only if all are here.
Result<Classes> classesByName(std::span<const WrittenLabel> labels, int64_t classCount) {
  std::map<std::string_view, int64_t> ranks;
  for (const auto& [place, spelling] : labels) {
    QUENCH_REQUIRE(!spelling.empty(), place, ": the label is missing");
    ranks.emplace(spelling, 0);
  }
  QUENCH_REQUIRE(std::ssize(ranks) == classCount, labels[0].place, ": '", labels[0].spelling,
                 "' is one of ", ranks.size(), " class names, but the model has ", classCount,
                 " classes, so their order does not give their numbers; use class numbers");
  int64_t next = 0;
  for (auto& [name, rank] : ranks) {
    rank = next++;
  }
  Classes classes;
  for (const WrittenLabel& label : labels) {
    classes.push_back(ranks[label.spelling]);
  }
  return classes;
}

Result<Classes> classesOf(std::span<const WrittenLabel> labels, int64_t classCount) {
  const int64_t numbers = std::ranges::count_if(
      labels, [](const WrittenLabel& label) { return parseNumber(label.spelling).has_value(); });
  // A few digits among letters are names, as in character recognition. A few words among numbers
  // are mistakes.
  return 2 * numbers < std::ssize(labels) ? classesByName(labels, classCount)
                                          : classesByNumber(labels, classCount);
}

Result<Classes> classesInArray(const ops::Tensor& array, size_t sampleCount, int64_t classCount) {
  const auto count = static_cast<int64_t>(sampleCount);
  QUENCH_REQUIRE(
      array.size() == count && (count == 1 || std::ranges::count(array.shape(), count) == 1),
      "has the shape ", array.shape(), ", but the data's ", count, " samples need [", count,
      "], with one class number for each");
  std::vector<WrittenLabel> labels;
  labels.reserve(sampleCount);
  for (int64_t index = 0; index < count; ++index) {
    labels.push_back({text("element ", index), text(ops::elementAsDouble(array, index))});
  }
  return classesByNumber(labels, classCount);
}

Result<Classes> classesInList(std::string_view bytes, const DataSet& data, int64_t classCount) {
  QUENCH_ASSIGN(const std::vector<WrittenLabel> labels, parseLabelList(bytes, data));
  return classesOf(labels, classCount);
}

/// For each sample, the first of its folders that not all samples share, or else the last that
/// they do. It is empty for a sample that lies beside such folders, or in no folder.
std::vector<std::string> classFolders(const DataSet& data) {
  std::vector<std::string> folders(data.size());
  for (int64_t depth = 0;; ++depth) {
    std::vector<std::string> level(data.size());
    for (size_t sample = 0; sample < data.size(); ++sample) {
      const fs::path parent = data.relativePath(sample).parent_path();
      if (depth < std::distance(parent.begin(), parent.end())) {
        level[sample] = std::next(parent.begin(), depth)->string();
      }
    }
    if (std::ranges::count(level, level[0]) < std::ssize(level)) {
      return level;
    }
    if (level[0].empty()) {
      return folders;
    }
    folders = std::move(level);
  }
}

}  // namespace

Result<Classes> readLabels(const fs::path& path, const DataSet& data, int64_t classCount) {
  QUENCH_ASSIGN(const std::string bytes, readFile(path));
  if (kindOf(bytes) == FileKind::npy) {
    QUENCH_ASSIGN(const ops::Tensor array, readNpy(path));
    return within(classesInArray(array, data.size(), classCount), path.string());
  }
  return within(guardMemory([&] { return classesInList(bytes, data, classCount); }), path.string());
}

Result<std::optional<Classes>> labelsFromFolders(const DataSet& data, int64_t classCount) {
  const std::vector<std::string> folders = classFolders(data);
  const bool allTogether = std::ranges::count(folders, folders[0]) == std::ssize(folders);
  if ((allTogether && !parseNumber(folders[0])) || folders[0].starts_with("test_data_set_")) {
    return std::nullopt;
  }
  std::vector<WrittenLabel> labels;
  for (size_t sample = 0; sample < data.size(); ++sample) {
    const std::string place = data.relativePath(sample).string();
    QUENCH_REQUIRE(!folders[sample].empty(), place,
                   ": is in no class folder, though other samples are");
    labels.push_back({place, folders[sample]});
  }
  QUENCH_ASSIGN(Classes classes, within(classesOf(labels, classCount), "class folders"));
  return classes;
}

}  // namespace quench::data
