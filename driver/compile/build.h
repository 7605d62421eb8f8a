// A model on its way through the stages, from an ONNX file or from where a saved model stopped.
#pragma once

#include "data/data_set.h"
#include "driver/compile/pipeline.h"
#include "driver/formats/checkpoint.h"
#include "driver/quantize/budget_outcome.h"
#include "driver/text/reporter.h"
#include "frontend/node_list.h"
#include "ops/cpu.h"

namespace quench::driver {

struct Build {
  std::unique_ptr<Pipeline> pipeline;
  Checkpoint checkpoint;
  /// The calibration data, once the quantize stage has run with some.
  std::optional<data::DataSet> samples;
  /// An artifact that computes in float, to measure against. Only a build that quantizes with
  /// samples has one, and only if it has a budget or goes on to the schedule stage.
  std::string floatArtifact;
  std::optional<BudgetOutcome> budget;
  /// For rules. A saved model has none.
  std::vector<frontend::ListedNode> onnxNodes;
  /// What artifacts are packed for, from the schedule stage on.
  ops::Cpu cpu;
  /// It has no targets if all is to run on the CPU.
  Placement placement;

  /// Runs the stages up to `last`, and refuses the options that act in none of them.
  static Result<Build> run(const std::filesystem::path& model, const CompileOptions& options,
                           Stage last, Reporter& reporter);

  Status schedule() const;
  /// The IR as it is now.
  Result<std::string> toArtifact() const;
  /// Some of that IR, with what the checkpoint says of it.
  Result<std::string> toArtifact(mlir::func::FuncOp function, const Checkpoint& facts) const;
};

/// Loads an artifact from bytes that outlive the model.
Result<std::shared_ptr<const runtime::Model>> modelOf(const std::string& artifact);

}  // namespace quench::driver
