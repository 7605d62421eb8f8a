// The `split` command: a model as a chain of artifacts that each stand alone.
#pragma once

#include <variant>

#include "driver/compile/compile.h"
#include "driver/split/split_file.h"

namespace quench::driver {

struct ListedCut {
  /// What `--at` takes.
  std::string name;
  /// These three are of the ops before it. The cost is their share of the estimated time.
  Work work;
  int64_t weightBytes = 0;
  double cost = 0;
  int64_t crossingBytes = 0;
  bool isInteger = false;
  std::vector<ops::Value> tensors;
};

struct CutList {
  std::vector<ListedCut> cuts;
};

Result<CutList> listCuts(const std::filesystem::path& model, const CompileOptions& options,
                         Reporter& reporter);

// The ways to choose the cuts.
struct CutsAt {
  /// Each is the name of a tensor or a node, or a list of those with commas.
  std::vector<std::string> names;
};
struct BalancedParts {
  size_t count = 1;
};
struct MemoryLimit {
  int64_t bytes = 0;
};
struct AllCuts {};

struct SplitRequest {
  std::filesystem::path model;
  std::filesystem::path folder;
  CompileOptions options;
  std::variant<CutsAt, BalancedParts, MemoryLimit, AllCuts> choice;
  bool writesOnnx = false;
  bool writesMlir = false;
};

struct WrittenSplit {
  /// Of split.json.
  std::filesystem::path path;
  SplitFile file;
  /// What `compile` would have given.
  Compiled whole;
};

/// Writes nothing until every part has been made.
Result<WrittenSplit> split(const SplitRequest& request, Reporter& reporter);

}  // namespace quench::driver
