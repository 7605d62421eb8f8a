// Collects the nodes that cannot be imported, so that the user hears of them all at once.
#pragma once

#include <string>
#include <vector>

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace quench::frontend {

class Problems {
 public:
  /// `op` is such as `Resize, opset 18`.
  void add(const std::string& node, const std::string& op, const std::string& cause);

  bool empty() const { return groups_.empty(); }
  /// One line for each op and cause, with the nodes that share them.
  std::string describe() const;

 private:
  struct Group {
    std::string op;
    std::string cause;
    std::vector<std::string> nodes;
  };
  llvm::MapVector<std::string, Group, llvm::StringMap<unsigned>> groups_;
};

}  // namespace quench::frontend
