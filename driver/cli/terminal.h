// Text for a terminal: messages and progress on standard error, and tables.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "driver/text/reporter.h"

namespace quench::cli {

/// Draws a progress bar only on a terminal, and only once a task has taken a moment.
class Terminal : public driver::Reporter {
 public:
  void note(std::string_view message) override { say("note", message); }
  void warning(std::string_view message) override { say("warning", message); }
  void shortfall(std::string_view message) override {
    hasShortfall_ = true;
    error(message);
  }
  bool hasShortfall() const { return hasShortfall_; }
  void error(std::string_view message) { say("error", message); }
  void progress(std::string_view task, size_t done, size_t total) override;

 private:
  void say(std::string_view level, std::string_view message);
  void clearBar();

  std::string task_;
  std::chrono::steady_clock::time_point nextDraw_;
  bool barShown_ = false;
  bool hasShortfall_ = false;
};

class Table {
 public:
  /// `alignments` has an `l` or an `r` for each column.
  explicit Table(std::string alignments) : alignments_(std::move(alignments)) {}

  void add(std::vector<std::string> cells);
  std::string render(std::string_view indent = "") const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace quench::cli
