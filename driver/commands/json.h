// The commands' results as JSON. docs/json.md lists the keys.
#pragma once

#include <functional>
#include <string>

#include "driver/commands/bench.h"
#include "driver/compile/compile.h"
#include "driver/compile/export.h"

namespace quench::driver {

struct TargetList;

std::string toJson(const Compiled& compiled);
std::string toJson(const Written& written);
std::string toJson(const Comparison& comparison);
std::string toJson(const Inspection& inspection);
std::string toJson(const Benchmark& benchmark);
std::string toJson(const TargetList& list);

/// Describes the tensors of a dump, and the files that they are in.
std::string dumpIndexJson(const ops::Graph& graph, std::span<const ops::ValueId> tensors,
                          const std::function<std::string(ops::ValueId)>& fileNameOf);

}  // namespace quench::driver
