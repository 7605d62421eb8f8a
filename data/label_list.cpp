#include "data/label_list.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "data/files.h"
#include "data/listing.h"
#include "data/text_table.h"

namespace quench::data {
namespace {

using Rows = std::span<const TextRow>;
using Labels = std::vector<WrittenLabel>;

constexpr auto kLabelHeadings = std::to_array<std::string_view>(
    {"label", "labels", "class", "class_id", "class_name", "category", "target", "y"});
constexpr std::string_view kNameTheColumn = "; head the right column 'label', or remove the others";

bool isNumber(std::string_view cell) { return parseNumber(cell).has_value(); }

std::string_view cellOf(const TextRow& row, size_t column) {
  return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
}

/// Finds a sample by its path or the end of its path, with or without the extension.
class SampleNames {
 public:
  static constexpr size_t kSeveral = -1;

  explicit SampleNames(const DataSet& data) {
    for (size_t sample = 0; sample < data.size(); ++sample) {
      if (data.stackIndex(sample)) {
        continue;
      }
      std::filesystem::path path = data.relativePath(sample);
      paths_.emplace(path.string(), sample);
      addEndings(path.string(), sample);
      addEndings(path.replace_extension().string(), sample);
    }
  }

  std::optional<size_t> find(std::string_view cell) const {
    std::string name(cell);
    std::ranges::replace(name, '\\', '/');
    if (const auto found = endings_.find(name); found != endings_.end() && !paths_.contains(name)) {
      return found->second;
    }
    // The list may give paths from further up than the data's folder.
    for (std::string_view ending = name; !ending.empty(); ending = dropFirstFolder(ending)) {
      if (const auto found = paths_.find(ending); found != paths_.end()) {
        return found->second;
      }
    }
    return std::nullopt;
  }

 private:
  static std::string_view dropFirstFolder(std::string_view path) {
    const size_t slash = path.find('/');
    return slash == std::string::npos ? "" : path.substr(slash + 1);
  }

  void addEndings(std::string_view path, size_t sample) {
    for (; !path.empty(); path = dropFirstFolder(path)) {
      size_t& owner = endings_.emplace(path, sample).first->second;
      owner = owner == sample ? sample : kSeveral;
    }
  }

  std::map<std::string, size_t, std::less<>> paths_;
  std::map<std::string, size_t> endings_;
};

/// Spaces also occur within file names and class names. They part cells only between numbers, and
/// beside the name of a sample.
void splitAtSpaces(TextRow& row, const SampleNames& names) {
  const std::vector<std::string> split = splitWords(row.cells[0]);
  const std::span<const std::string> words = split;
  if (!words.empty() && std::ranges::all_of(words, isNumber)) {
    row.cells = split;
    return;
  }
  // Each try copies the row, and no path and class name come near this many words.
  constexpr size_t kMaxWords = 64;
  for (size_t count = words.size(); words.size() <= kMaxWords && count-- > 1;) {
    std::vector<std::string> cells{join(words.first(count), " "), join(words.subspan(count), " ")};
    if (names.find(cells[0]) || (!isNumber(cells[1]) && names.find(cells[1]))) {
      row.cells = std::move(cells);
      return;
    }
  }
}

std::optional<size_t> headedColumn(const TextRow& row) {
  for (const std::string_view heading : kLabelHeadings) {
    const auto found = std::ranges::find(row.cells, heading, lowerCase);
    if (found != row.cells.end()) {
      return found - row.cells.begin();
    }
  }
  return std::nullopt;
}

/// The column that names the most samples, if any does.
std::optional<size_t> findFileColumn(Rows rows, const SampleNames& names, size_t sampleCount) {
  std::map<size_t, std::set<size_t>> named;
  std::set<size_t> columnsWithWords;
  for (const TextRow& row : rows) {
    for (size_t column = 0; row.cells.size() > 1 && column < row.cells.size(); ++column) {
      if (const std::optional<size_t> sample = names.find(row.cells[column])) {
        named[column].insert(*sample);
        if (!isNumber(row.cells[column])) {
          columnsWithWords.insert(column);
        }
      }
    }
  }
  // Files may be called 0.png and so on, so bare numbers must name all of them to count.
  std::erase_if(named, [&](const auto& entry) {
    return !columnsWithWords.contains(entry.first) &&
           (entry.second.size() < sampleCount || rows.size() < sampleCount);
  });
  const auto best = std::ranges::max_element(named, {}, [&](const auto& entry) {
    return std::pair(entry.second.size(), columnsWithWords.contains(entry.first));
  });
  return best == named.end() ? std::nullopt : std::optional(best->first);
}

Result<size_t> columnBeside(const TextRow& row, size_t fileColumn) {
  std::vector<size_t> others;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    if (column != fileColumn && !row.cells[column].empty()) {
      others.push_back(column);
    }
  }
  QUENCH_REQUIRE(others.size() <= 1, "line ", row.line, ": any of ", others.size(), " cells in ",
                 row.cells, " could be the label", kNameTheColumn);
  return others.empty() ? row.cells.size() : others[0];
}

/// Rows that name no sample are titles, or belong to files outside this data.
Result<Labels> labelsByFile(Rows rows, size_t fileColumn, const SampleNames& names,
                            const DataSet& data) {
  Labels labels(data.size());
  std::optional<size_t> headed;
  bool inBody = false;
  for (const TextRow& row : rows) {
    const std::string_view file = cellOf(row, fileColumn);
    const std::optional<size_t> sample = names.find(file);
    if (!sample) {
      if (!inBody && row.cells.size() > 1 && headedColumn(row) != fileColumn && headedColumn(row)) {
        headed = headedColumn(row);
      }
      continue;
    }
    inBody = true;
    QUENCH_REQUIRE(*sample != SampleNames::kSeveral, "line ", row.line, ": '", file,
                   "' could be several files; give its path below the data's folder");
    QUENCH_ASSIGN(const size_t column, headed ? *headed : columnBeside(row, fileColumn));
    const WrittenLabel label{text("line ", row.line), std::string(cellOf(row, column))};
    QUENCH_REQUIRE(!label.spelling.empty(), label.place, ": '", file, "' has no label");
    const WrittenLabel& earlier = labels[*sample];
    QUENCH_REQUIRE(earlier.place.empty() || earlier.spelling == label.spelling, label.place, ": '",
                   file, "' is labelled '", label.spelling, "' here but '", earlier.spelling,
                   "' on ", earlier.place, "; keep one of them");
    labels[*sample] = label;
  }
  for (size_t sample = 0; sample < data.size(); ++sample) {
    QUENCH_REQUIRE(!labels[sample].place.empty(), "has no row for ",
                   data.relativePath(sample).string(), "; every sample needs a label");
  }
  return labels;
}

/// Whether the first column counts the rows from 0 or 1, as a data frame's index does.
bool isNumbered(Rows rows) {
  double expected = parseNumber(rows[0].cells[0]) == 1 ? 1 : 0;
  return std::ranges::all_of(
      rows, [&](const TextRow& row) { return parseNumber(row.cells[0]) == expected++; });
}

/// Drops the titles and headings from a list whose labels are in `column`.
Rows dropTitles(Rows rows, size_t column, size_t sampleCount) {
  if (isNumber(cellOf(rows.back(), column))) {
    const auto isTitle = [&](const TextRow& row) {
      return !isNumber(cellOf(row, column)) || (row.cells[0].empty() && rows.size() > sampleCount);
    };
    while (rows.size() > 1 && isTitle(rows.front())) {
      rows = rows.subspan(1);
    }
    return rows;
  }
  // Among class names, a title is a surplus row that names none of the classes below it.
  const Rows body = rows.last(std::min(rows.size(), sampleCount));
  const auto namesClass = [&](const TextRow& row) {
    return std::ranges::any_of(
        body, [&](const TextRow& other) { return cellOf(other, column) == cellOf(row, column); });
  };
  return std::ranges::any_of(rows.first(rows.size() - body.size()), namesClass) ? rows : body;
}

Result<Labels> labelsInOrder(Rows rows, size_t sampleCount) {
  const auto header = std::ranges::find_if(rows.first(rows.size() - 1), [](const TextRow& row) {
    return headedColumn(row).has_value();
  });
  const bool headed = header != rows.end() - 1;
  const size_t column = headed ? *headedColumn(*header) : rows.back().cells.size() - 1;
  rows = dropTitles(headed ? Rows(header + 1, rows.end()) : rows, column, sampleCount);

  Labels labels;
  if (rows.size() == 1 && rows[0].cells.size() == sampleCount) {
    for (const std::string& cell : rows[0].cells) {
      labels.push_back({text("line ", rows[0].line), cell});
    }
    return labels;
  }
  QUENCH_REQUIRE(rows.size() == sampleCount, "has ", rows.size(), " labels, from line ",
                 rows[0].line, " on, but the data has ", sampleCount,
                 " samples; give one label for each, or rows of a sample's file name and label");
  const bool numbered = column == 1 && isNumbered(rows);
  for (const TextRow& row : rows) {
    const auto filled = row.cells.size() - std::ranges::count(row.cells, "");
    QUENCH_REQUIRE(headed || filled == (numbered ? 2 : 1), "line ", row.line, ": ", row.cells,
                   " is not one label, and names no file of the data", kNameTheColumn);
    const std::string label(cellOf(row, column));
    // With one sample for each class, rows about other files would pass for class names.
    QUENCH_REQUIRE(std::ranges::none_of(splitWords(label), isNamedLikeSample), "line ", row.line,
                   ": '", label, "' is not a label, nor a file of the data with its label");
    labels.push_back({text("line ", row.line), label});
  }
  return labels;
}

}  // namespace

std::optional<double> parseNumber(std::string_view spelling) {
  spelling.remove_prefix(spelling.starts_with('+') ? 1 : 0);
  double value = 0;
  const auto [end, error] =
      std::from_chars(spelling.data(), spelling.data() + spelling.size(), value);
  const bool isWhole = error == std::errc() && end - spelling.data() == std::ssize(spelling);
  return isWhole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

Result<Labels> parseLabelList(std::string_view bytes, const DataSet& data) {
  QUENCH_ASSIGN(std::vector<TextRow> rows, parseTextTable(bytes));
  QUENCH_REQUIRE(!rows.empty(), "holds no labels");
  const SampleNames names(data);
  if (std::ranges::all_of(rows, [](const TextRow& row) { return row.cells.size() == 1; })) {
    for (TextRow& row : rows) {
      splitAtSpaces(row, names);
    }
  }
  if (const std::optional<size_t> fileColumn = findFileColumn(rows, names, data.size())) {
    return labelsByFile(rows, *fileColumn, names, data);
  }
  return labelsInOrder(rows, data.size());
}

}  // namespace quench::data
