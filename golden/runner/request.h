// The command line of `quench-replay`, which can use no library to read it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/session.h"

namespace quench::golden {

struct Request {
  /// A golden file or an artifact, or `-` for standard input.
  std::string file;
  /// Runs in place of the one in the golden file.
  std::optional<std::string> artifact;
  runtime::ModelOptions model;
  runtime::SessionOptions session;
  /// Zero leaves out the timing.
  double seconds = 1;
  bool json = false;
  bool help = false;
  bool version = false;
};

std::string_view usage();

/// Takes the arguments after the program's name.
Result<Request> parseRequest(std::span<char* const> arguments);

}  // namespace quench::golden
