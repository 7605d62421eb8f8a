// All the names by which a rule can pick an op.
#pragma once

#include <map>
#include <set>

#include "driver/formats/rules.h"
#include "frontend/node_list.h"
#include "ir/dialect.h"

namespace quench::driver {

using NamesByKey = std::map<RuleKey, std::set<std::string>>;

struct NamedLayer {
  mlir::Operation* op = nullptr;
  NamesByKey names;
};

/// One for each core op.
std::vector<NamedLayer> nameLayers(mlir::func::FuncOp function,
                                   std::span<const frontend::ListedNode> nodes);

/// The names that the model had before any pass.
NamesByKey namesOf(std::span<const frontend::ListedNode> nodes);

}  // namespace quench::driver
