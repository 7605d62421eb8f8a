// Prints what a command gives, as text or as JSON.
#pragma once

#include "driver/cli/command_line.h"
#include "driver/cli/reports.h"
#include "driver/cli/split_reports.h"
#include "driver/commands/json.h"
#include "driver/split/json.h"

namespace quench::cli {

template <class Outcome>
Result<std::string> report(const Result<Outcome>& outcome, bool asJson) {
  QUENCH_TRY(outcome);
  return asJson ? toJson(*outcome) : toText(*outcome);
}

/// Adds `--json`, and an action that reports the result of `work` in the chosen form.
template <class Work>
void setReportingAction(const Command& command, const Work& work) {
  const Argument json = command.addJsonFlag();
  command.setAction([=](Terminal& terminal) { return report(work(terminal), json.isGiven()); });
}

}  // namespace quench::cli
