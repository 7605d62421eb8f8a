// What `quench targets` tells: the targets of this machine, and their devices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "targets/manifest.h"

namespace quench::driver {

struct DeviceSummary {
  /// As `--device` takes it.
  uint32_t index = 0;
  std::string name;
  std::string driver;
  uint64_t fastBytes = 0;
};

struct TargetSummary {
  /// Only the name and the version are filled in if the file cannot be read.
  targets::Manifest manifest;
  /// That of its files. The CPU has none.
  std::string folder;
  std::vector<DeviceSummary> devices;
  /// Why `--target` would refuse it, and why its artifacts would not load here.
  std::optional<std::string> compileFailure;
  std::optional<std::string> runFailure;

  bool isAvailable() const { return !compileFailure && !runFailure; }
  /// Empty if it is available.
  std::string reason() const { return compileFailure.value_or(runFailure.value_or("")); }
  std::string helpOf(const ops::TargetOption& option) const;
};

struct TargetList {
  /// The CPU, and then the plugins by name.
  std::vector<TargetSummary> targets;
  /// Where plugins are looked for, in order.
  std::vector<std::string> folders;
};

/// Loads every plugin. One that cannot be used is listed with the reason.
TargetList listTargets();

}  // namespace quench::driver
