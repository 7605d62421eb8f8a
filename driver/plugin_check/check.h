// `quench plugin check`: tries a plugin on cases that its manifest calls for, against the
// simulator. docs/plugins.md lists them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/named_enum.h"
#include "driver/text/reporter.h"

namespace quench::driver::plugin_check {

struct Request {
  std::string target;
  uint32_t device = 0;
  /// Each is `KEY=VALUE`.
  std::vector<std::string> settings;
  uint32_t seed = 0;
  /// Only this case runs, and in this process, where a debugger can follow it.
  std::optional<size_t> only;
  /// For one call of the plugin.
  int timeoutSeconds = 120;
  /// Gets the regions, inputs and right outputs of the first cases that fail.
  std::optional<std::filesystem::path> dumpFolder;
};

/// A case is `on_cpu` if the host would not give it to the plugin. It is `untested` if the manifest
/// calls for it but it could not be made, or the check stopped before it.
QUENCH_NAMED_ENUM(Verdict, passed, failed, on_cpu, untested);

struct Outcome {
  /// The same for one manifest and one version of Quench.
  size_t number = 0;
  /// An op, or `devices`, `regions` or `other ops`.
  std::string subject;
  std::string description;
  Verdict verdict = Verdict::passed;
  /// Why, unless it passed.
  std::string reason;
  /// The ops of a case that failed.
  std::vector<std::string> ops;
};

struct Report {
  std::string target;
  std::string version;
  std::vector<Outcome> outcomes;

  size_t count(Verdict verdict) const;
};

/// An error means that nothing could be tried. Failures are in the report, and are a shortfall.
/// It forks, so the process must have no other thread.
Result<Report> check(const Request& request, Reporter& reporter);

std::string toJson(const Report& report);

}  // namespace quench::driver::plugin_check
