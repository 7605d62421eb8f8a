// How long-running work talks to the user. The command line prints; other callers may not.
#pragma once

#include <cstddef>
#include <string_view>

namespace quench::driver {

/// This base says nothing.
class Reporter {
 public:
  virtual ~Reporter() = default;

  /// A choice that was made for the user.
  virtual void note(std::string_view /*message*/) {}
  /// Something that is probably a mistake.
  virtual void warning(std::string_view /*message*/) {}
  /// A goal that the user stated was not met. The work goes on, and gives the nearest result.
  virtual void shortfall(std::string_view /*message*/) {}
  virtual void progress(std::string_view /*task*/, size_t /*done*/, size_t /*total*/) {}
};

}  // namespace quench::driver
