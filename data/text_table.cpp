#include "data/text_table.h"

#include <algorithm>

#include "data/files.h"

namespace quench::data {
namespace {

// Tabs and semicolons come first because names hold commas more often than either.
constexpr std::string_view kSeparators = "\t;,";

void appendUtf8(std::string& out, uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int continuations = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(0xff80 >> continuations | code >> 6 * continuations);
  for (int index = continuations - 1; index >= 0; --index) {
    out += static_cast<char>(0x80 | (code >> 6 * index & 0x3f));
  }
}

std::string_view trim(std::string_view cell) {
  // The last two are the no-break space and the end-of-file mark of MS-DOS.
  for (size_t before = 0; std::exchange(before, cell.size()) != cell.size();) {
    for (const std::string_view blank : {" ", "\t", "\xc2\xa0", "\x1a"}) {
      cell.remove_prefix(cell.starts_with(blank) ? blank.size() : 0);
      cell.remove_suffix(cell.ends_with(blank) ? blank.size() : 0);
    }
  }
  return cell;
}

std::string unquote(std::string_view cell) {
  if (cell.size() < 2 || cell.front() != '"' || cell.find('"', 1) == std::string::npos ||
      cell.back() != '"') {
    return std::string(cell);
  }
  std::string plain;
  for (size_t index = 1; index + 1 < cell.size(); ++index) {
    plain += cell[index];
    index += cell.substr(index, 2) == "\"\"" ? 1 : 0;
  }
  return std::string(trim(plain));
}

std::vector<std::string> splitCells(std::string_view line, std::string_view separators) {
  std::vector<std::string> cells;
  bool quoted = false;
  size_t start = 0;
  for (size_t index = 0; index <= line.size(); ++index) {
    if (index == line.size() || (!quoted && separators.find(line[index]) != std::string::npos)) {
      cells.push_back(unquote(trim(line.substr(start, index - start))));
      start = index + 1;
    } else if (line[index] == '"') {
      quoted = !quoted;
    }
  }
  return cells;
}

std::string_view chooseSeparator(const std::vector<TextLine>& lines) {
  for (size_t index = 0; index < kSeparators.size(); ++index) {
    const std::string_view separator = kSeparators.substr(index, 1);
    const auto isSplit = [&](const TextLine& line) {
      return splitCells(trim(line.contents), separator).size() > 1;
    };
    // Titles come first, so the last row settles it where they outnumber a short list.
    const int64_t count = std::ranges::count_if(lines, isSplit);
    if (2 * count > std::ssize(lines) || (count > 1 && isSplit(lines.back()))) {
      return separator;
    }
  }
  return "";
}

}  // namespace

std::string decodeText(std::string_view bytes) {
  const bool bigEndian = bytes.starts_with("\xfe\xff");
  if (!bigEndian && !bytes.starts_with("\xff\xfe")) {
    return std::string(bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
  }
  const auto unitAt = [&](size_t offset) -> uint32_t {
    return static_cast<uint8_t>(bytes[offset + (bigEndian ? 0 : 1)]) << 8 |
           static_cast<uint8_t>(bytes[offset + (bigEndian ? 1 : 0)]);
  };
  std::string out;
  for (size_t offset = 2; offset + 2 <= bytes.size(); offset += 2) {
    uint32_t code = unitAt(offset);
    if (const bool startsPair = code >> 10 == 0x36; startsPair && offset + 4 <= bytes.size()) {
      offset += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unitAt(offset) & 0x3ff));
    }
    appendUtf8(out, code);
  }
  return out;
}

std::vector<TextLine> linesWithContents(std::string_view rest) {
  std::vector<TextLine> lines;
  for (int64_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
    const std::string_view contents = trim(line);
    if (contents.find_first_not_of("\t;,\" ") != std::string::npos && !contents.starts_with('#')) {
      lines.push_back({number, line});
    }
  }
  return lines;
}

Result<std::vector<TextRow>> parseTextTable(std::string_view bytes) {
  const std::string contents = decodeText(bytes);
  const std::string found = describeContents(contents);
  QUENCH_REQUIRE(
      contents.find('\0') == std::string::npos && (found.empty() || found == "a text file"),
      describeMismatch(contents, "a list in plain text"));
  const std::vector<TextLine> lines = linesWithContents(contents);
  const std::string_view separator = chooseSeparator(lines);
  std::vector<TextRow> rows;
  for (const TextLine& line : lines) {
    std::vector<std::string> cells = splitCells(line.contents, separator);
    while (!cells.empty() && cells.back().empty()) {
      cells.pop_back();
    }
    if (!cells.empty()) {
      rows.push_back({line.number, std::move(cells)});
    }
  }
  return rows;
}

std::vector<std::string> splitWords(std::string_view line) {
  std::vector<std::string> words = splitCells(line, " \t");
  std::erase(words, "");
  return words;
}

}  // namespace quench::data
