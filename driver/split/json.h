// split.json, and what the commands print about a split. docs/json.md lists the keys.
#pragma once

#include "driver/split/chain_bench.h"
#include "driver/split/split.h"

namespace quench::driver {

std::string toJson(const SplitFile& file);
std::string toJson(const CutList& list);
std::string toJson(const WrittenSplit& split);
std::string toJson(const ChainBenchmark& benchmark);

}  // namespace quench::driver
