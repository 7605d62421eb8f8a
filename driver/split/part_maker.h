// Turns the parts of a scheduled model into files, in memory.
#pragma once

#include "driver/compile/build.h"
#include "driver/split/split.h"
#include "transforms/split.h"

namespace quench::driver {

struct PendingFile {
  std::string name;
  std::string bytes;
};

struct MadePart {
  PartRecord record;
  /// The artifact is the first.
  std::vector<PendingFile> files;
};

/// The ports' values, under the ports' names.
std::vector<ops::Value> describePorts(const ops::Graph& graph, std::span<const ops::Port> ports);

class PartMaker {
 public:
  /// All three must outlive this.
  PartMaker(const Build& build, const transforms::Cuts& cuts, const SplitRequest& request)
      : build_(build), cuts_(cuts), request_(request), work_(workBefore(cuts.graph())) {}

  /// Compiles the ops between two cuts as a part, and describes that.
  Result<PartRecord> tryOut(size_t begin, size_t end) const;
  Result<MadePart> make(const transforms::Split& split, size_t index, Reporter& reporter) const;

 private:
  /// Has the plugins compile what a cut has left of a region, which changes the IR.
  Result<std::string> toArtifact(mlir::ModuleOp part) const;
  /// Strips it if that is asked for, and describes it.
  Result<PartRecord> finish(std::string& artifact, size_t begin, size_t end) const;

  const Build& build_;
  const transforms::Cuts& cuts_;
  const SplitRequest& request_;
  std::vector<Work> work_;
};

}  // namespace quench::driver
