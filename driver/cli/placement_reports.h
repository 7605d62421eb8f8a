// The parts of the text reports that say where ops run. An artifact for the CPU alone has none.
#pragma once

#include "driver/cli/terminal.h"
#include "driver/inspect/inspect.h"

namespace quench::cli {

/// Whether it was compiled with a `--target` other than the CPU.
bool hasPlacement(const driver::Inspection& inspection);

/// The op's target and region, or why it is on the CPU.
std::string placeOf(const driver::OpSummary& op);

/// With a blank line after it.
std::string regionTable(const driver::Inspection& inspection);

/// Adds a row with each target's share of the work, and one with the CPU's.
void addPlacement(Table& table, const driver::Inspection& inspection);

}  // namespace quench::cli
