#include "driver/cli/terminal.h"

#include <algorithm>
#include <iostream>

#include <unistd.h>

#include "base/text.h"
#include "driver/text/formatting.h"

namespace quench::cli {
namespace {

constexpr size_t kBarWidth = 30;
constexpr std::chrono::milliseconds kRedrawInterval{100};

/// Counts UTF-8 characters, which is the width of all but the wide ones.
size_t widthOf(std::string_view cell) {
  return std::ranges::count_if(cell, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void Terminal::progress(std::string_view task, size_t done, size_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (task != task_) {
    task_ = task;
    nextDraw_ = now + kRedrawInterval;
  }
  if (done >= total) {
    clearBar();
  } else if (now >= nextDraw_ && isatty(STDERR_FILENO) != 0) {
    const size_t filled = done * kBarWidth / total;
    std::cerr << text("\r", task, " [", std::string(filled, '#'),
                      std::string(kBarWidth - filled, '.'), "] ", done, "/", total);
    barShown_ = true;
    nextDraw_ = now + kRedrawInterval;
  }
}

void Terminal::say(std::string_view level, std::string_view message) {
  clearBar();
  std::cerr << text(level, ": ", driver::printable(message, /*keepNewlines=*/true), "\n");
}

void Terminal::clearBar() {
  if (barShown_) {
    std::cerr << "\r\x1b[K";
    barShown_ = false;
  }
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    cell = driver::printable(cell);
  }
  cells.resize(alignments_.size());
  rows_.push_back(std::move(cells));
}

std::string Table::render(std::string_view indent) const {
  std::vector<size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], widthOf(row[column]));
    }
  }
  std::string lines;
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - widthOf(row[column]), ' ');
      line += alignments_[column] == 'l' ? text(row[column], padding, "  ")
                                         : text(padding, row[column], "  ");
    }
    lines += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return lines;
}

}  // namespace quench::cli
