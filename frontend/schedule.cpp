#include "frontend/schedule.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSet.h"

#include "frontend/refusal.h"

namespace quench::frontend {
namespace {

void appendCaptures(const onnx::GraphProto& graph, std::vector<std::string>& names) {
  llvm::StringSet<> own;
  std::vector<std::string> read;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    own.insert(input.name());
  }
  for (const onnx::TensorProto& initializer : graph.initializer()) {
    own.insert(initializer.name());
  }
  for (const onnx::SparseTensorProto& initializer : graph.sparse_initializer()) {
    own.insert(initializer.values().name());
  }
  for (const onnx::NodeProto& node : graph.node()) {
    own.insert_range(node.output());
    llvm::append_range(read, namesReadBy(node));
  }
  for (const onnx::ValueInfoProto& output : graph.output()) {
    read.push_back(output.name());
  }
  llvm::copy_if(read, std::back_inserter(names),
                [&](const std::string& name) { return !own.contains(name); });
}

/// A depth-first search with a stack of its own, since graphs can be very deep.
class Sorter {
 public:
  explicit Sorter(const NodeList& nodes) : nodes_(nodes) {
    for (int index = 0; index < nodes.size(); ++index) {
      for (const std::string& output : nodes[index].output()) {
        require(output.empty() || producers_.try_emplace(output, index).second, "tensor '", output,
                "' is defined more than once");
      }
    }
  }

  std::vector<int> producersOf(std::span<const std::string> names) const {
    std::vector<int> found;
    for (const std::string& name : names) {
      if (const auto producer = producers_.find(name); producer != producers_.end()) {
        found.push_back(producer->second);
      }
    }
    return found;
  }

  /// The roots in their order, each preceded by whatever it still needs.
  std::vector<int> postOrder(std::span<const int> roots) const {
    enum class State : uint8_t { unseen, open, done };
    std::vector<State> states(nodes_.size(), State::unseen);
    std::vector<int> order;
    std::vector<int> stack(roots.rbegin(), roots.rend());
    while (!stack.empty()) {
      const int node = stack.back();
      if (states[node] != State::unseen) {
        if (std::exchange(states[node], State::done) == State::open) {
          order.push_back(node);
        }
        stack.pop_back();
        continue;
      }
      states[node] = State::open;
      for (const int producer : producersOf(namesReadBy(nodes_[node]))) {
        if (states[producer] == State::open) {
          refuse("node '", nodeNames(nodes_)[producer], "' depends on its own output");
        }
        stack.push_back(producer);
      }
    }
    return order;
  }

 private:
  const NodeList& nodes_;
  llvm::StringMap<int> producers_;
};

}  // namespace

std::vector<std::string> nodeNames(const NodeList& nodes) {
  llvm::StringSet<> taken;
  for (const onnx::NodeProto& node : nodes) {
    taken.insert(node.name());
  }
  std::vector<std::string> names;
  for (const onnx::NodeProto& node : nodes) {
    std::string name = node.name();
    if (name.empty()) {
      name = text(node.op_type(), '_', names.size());
      while (!taken.insert(name).second) {
        name += '_';
      }
    }
    names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> namesReadBy(const onnx::NodeProto& node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) {
      appendCaptures(attribute.g(), names);
    }
  }
  return names;
}

std::vector<std::string> namesOfOutputs(const onnx::GraphProto& graph,
                                        std::span<const int> outputs) {
  std::vector<std::string> names;
  for (const int output : outputs) {
    names.push_back(graph.output(output).name());
  }
  return names;
}

std::vector<int> inputsBehind(const onnx::GraphProto& graph, std::span<const int> outputs) {
  const std::vector<std::string> wanted = namesOfOutputs(graph, outputs);
  llvm::StringSet<> read;
  read.insert_range(wanted);
  for (const int index : schedule(graph.node(), wanted)) {
    read.insert_range(namesReadBy(graph.node(index)));
  }
  std::vector<int> inputs;
  for (int index = 0; index < graph.input_size(); ++index) {
    if (read.contains(graph.input(index).name())) {
      inputs.push_back(index);
    }
  }
  return inputs;
}

std::vector<int> schedule(const NodeList& nodes, std::span<const std::string> outputs) {
  const Sorter sorter(nodes);
  std::vector<int> needed = sorter.postOrder(sorter.producersOf(outputs));
  std::ranges::sort(needed);
  return sorter.postOrder(needed);
}

}  // namespace quench::frontend
