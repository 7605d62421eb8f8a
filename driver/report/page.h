// A comparison as one HTML page, which needs no other file and no script.
#pragma once

#include "driver/commands/bench.h"
#include "driver/compare/comparison.h"

namespace quench::driver::report {

struct Contents {
  std::string modelName;
  std::string artifactName;
  const ops::Graph& graph;
  const Inspection& inspection;
  const Comparison& comparison;
  /// With a profile.
  const Benchmark& benchmark;
  std::vector<std::string> warnings;
};

std::string render(const Contents& contents);

}  // namespace quench::driver::report
