// --min-sqnr and --max-drop: the search for the cheapest precisions that meet them.
#pragma once

#include <functional>

#include "driver/compile/build.h"
#include "quantization/choose_scheme.h"

namespace quench::driver {

/// Completes a scheme for these precisions.
using SchemeChooser = std::function<Result<quantization::ChosenScheme>(
    std::vector<quantization::LayerScheme>, quantization::FloatActivations)>;

struct Budget {
  std::optional<double> minSqnrDb;
  std::optional<double> maxDrop;
  /// What is left of the build's samples, if it has any.
  std::optional<data::DataSet> calibration;
  data::DataSet holdout;
  /// Of the held-out samples, for `maxDrop`.
  std::vector<int64_t> labels;
  /// So many frames at the start of `holdout` are not held out. They lead up to the others.
  size_t leadingFrames = 0;

  static Result<Budget> open(const Build& build, const CompileOptions& options, Reporter& reporter);

  /// Raises the scheme's precisions until its artifact meets the budget, or as far as they go. The
  /// build holds the float model, which stays as it is.
  Result<BudgetOutcome> meet(const Build& build, quantization::Scheme& scheme,
                             const SchemeChooser& choose, Reporter& reporter) const;
};

}  // namespace quench::driver
