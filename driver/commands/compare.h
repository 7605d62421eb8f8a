// The `compare` command: an artifact against the ONNX model that it was compiled from.
#pragma once

#include <filesystem>
#include <map>

#include "driver/compare/comparison.h"

namespace quench::driver {

struct CompareRequest {
  std::filesystem::path model;
  /// Or a split.json.
  std::filesystem::path artifact;
  std::filesystem::path data;
  /// Without it, labels come from class folders if the data has them.
  std::optional<std::filesystem::path> labels;
  /// Inputs that `--const` fixed to values too large for the artifact to record.
  std::map<std::string, ops::Tensor> constants;
  /// Without any, those of the artifact.
  std::vector<artifact::StatePair> states;
  EngineOptions engine;
  /// Where to write the HTML page.
  std::optional<std::filesystem::path> report;
  /// Leaves the layers out, which is several times faster.
  bool outputsOnly = false;
  /// Labels are also looked for among this many best classes.
  std::optional<size_t> top;
  /// For a split.
  bool oneAtATime = false;
};

Result<Comparison> compare(const CompareRequest& request, Reporter& user);

}  // namespace quench::driver
