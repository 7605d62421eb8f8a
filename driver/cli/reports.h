// The commands' results as text for people.
#pragma once

#include <string>

#include "driver/commands/bench.h"
#include "driver/compile/compile.h"
#include "driver/compile/export.h"

namespace quench::cli {

std::string toText(const driver::Compiled& compiled);
std::string toText(const driver::Written& written);
std::string toText(const driver::Comparison& comparison);
std::string toText(const driver::Inspection& inspection);
std::string toText(const driver::Benchmark& benchmark);

}  // namespace quench::cli
