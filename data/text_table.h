// Rows and cells of a text file, as people type them and spreadsheets save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace quench::data {

/// Gives UTF-8, from that or from UTF-16 with a byte-order mark.
std::string decodeText(std::string_view bytes);

struct TextLine {
  /// Counted from 1.
  int64_t number = 0;
  std::string_view contents;
};

/// Takes any line ending, and leaves out blank lines and `#` comments.
std::vector<TextLine> linesWithContents(std::string_view rest);

struct TextRow {
  /// Counted from 1, as an editor shows it.
  int64_t line = 0;
  /// Unquoted and trimmed. There is at least one, and the last is not empty.
  std::vector<std::string> cells;
};

/// Takes UTF-8, or UTF-16 with a byte-order mark, and any line ending. The separator is the tab,
/// semicolon or comma that most rows hold; without one, each row is one cell. Blank rows and `#`
/// comments are left out.
Result<std::vector<TextRow>> parseTextTable(std::string_view bytes);

/// Splits at runs of spaces and tabs outside quotes.
std::vector<std::string> splitWords(std::string_view line);

}  // namespace quench::data
