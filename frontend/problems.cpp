#include "frontend/problems.h"

#include "base/text.h"

namespace quench::frontend {

void Problems::add(const std::string& node, const std::string& op, const std::string& cause) {
  Group& group = groups_.try_emplace(text(op, '\n', cause), Group{op, cause}).first->second;
  group.nodes.push_back(node);
}

std::string Problems::describe() const {
  std::vector<std::string> lines;
  for (const auto& [key, group] : groups_) {
    lines.push_back(text(group.nodes.size() == 1 ? "node '" : text(group.nodes.size(), " nodes '"),
                         join(group.nodes, "', '"), "' (", group.op, "): ", group.cause));
  }
  return join(lines, "\n");
}

}  // namespace quench::frontend
