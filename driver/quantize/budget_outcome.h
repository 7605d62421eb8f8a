// How an artifact did against --min-sqnr and --max-drop, on samples kept out of calibration.
#pragma once

#include <optional>
#include <string>

namespace quench::driver {

struct BudgetOutcome {
  bool met = false;
  size_t samples = 0;
  std::string worstOutput;
  double sqnrDb = 0;
  /// In points of top-1 accuracy, if there are labels.
  std::optional<double> drop;
};

/// Such as `23.1 dB at output 'boxes', on 5 held-out samples`.
std::string toString(const BudgetOutcome& outcome);

}  // namespace quench::driver
