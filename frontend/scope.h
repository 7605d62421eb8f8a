// Imports the nodes of one graph or function body. Subgraphs and functions are imported in line,
// each in a scope of its own.
#pragma once

#include <map>
#include <set>

#include "llvm/ADT/StringSet.h"

#include "frontend/model_context.h"
#include "frontend/problems.h"
#include "frontend/schedule.h"

namespace quench::frontend {

class Scope {
 public:
  /// Who wrote the nodes. Those of ONNX's own functions are trusted, and all go by their caller's
  /// name.
  enum class Author : uint8_t { model, onnx };

  /// The scope of the main graph, whose initializers it frees as it reads them.
  Scope(ModelContext& context, onnx::ModelProto& model);

  ModelContext& context() const { return context_; }
  void bind(const std::string& name, Value value) { values_[name] = value; }
  /// Imports what the tensors need. It goes on past a node that fails, and refuses them all at
  /// once.
  Values compute(std::span<const std::string> outputs);

  // These serve the node that is being imported.
  const std::string& currentName() const { return current_; }
  Values inlineGraph(const onnx::GraphProto& graph, const Values& arguments);
  /// Gives only these outputs of the graph, which are for looking at: they get no names, and count
  /// as no nodes. It gives nothing if they cannot be imported, and within another preview.
  std::optional<Values> preview(const onnx::GraphProto& graph, const Values& arguments,
                                std::span<const int> outputs);
  Values call(onnx::FunctionProto function, const onnx::NodeProto& caller, const Values& arguments,
              Author author);

 private:
  using Opsets = std::map<std::string, int64_t>;

  Scope(Scope& caller, const NodeList& nodes, Author author);
  void declare(const onnx::GraphProto& graph);
  Values computeGraph(const onnx::GraphProto& graph, const Values& arguments,
                      std::span<const std::string> outputs);
  Values computeNested(Scope& inner, std::span<const std::string> outputs);

  Value lookUp(const std::string& name);
  Value readInitializer(const std::string& name);
  bool readsFailure(const onnx::NodeProto& node) const;

  void importOrReport(const onnx::NodeProto& node, const std::string& name);
  void surveyBodies(const onnx::NodeProto& outer, const std::string& outerName);
  void report(const onnx::NodeProto& node, const std::string& name, const std::string& cause);
  void checkSupport(const onnx::NodeProto& node) const;
  void importNode(const onnx::NodeProto& node);
  std::string fullTensorName(const std::string& name);
  Values importOperator(const onnx::NodeProto& node, const Values& inputs);
  const onnx::FunctionProto* functionFor(const onnx::NodeProto& node) const;
  int64_t callSize(const onnx::NodeProto& node, int depth) const;
  int64_t opsetOf(const onnx::NodeProto& node) const;

  ModelContext& context_;
  const NodeList& nodes_;
  Opsets opsets_;
  Author author_ = Author::model;
  int depth_ = 0;
  /// The scope whose names this one sees. A function has none.
  Scope* enclosing_ = nullptr;
  /// The full names of the node that this scope is part of, and of the one that is being imported.
  std::string owner_;
  std::string current_;
  /// The op type of the node that `current_` names.
  std::string currentType_;

  llvm::StringMap<Value> values_;
  llvm::StringMap<const onnx::TensorProto*> dense_;
  llvm::StringMap<const onnx::SparseTensorProto*> sparse_;
  llvm::StringSet<> inputs_;
  /// Outputs of nodes that could not be imported.
  llvm::StringSet<> failed_;
  std::set<const onnx::FunctionProto*> surveyed_;
  Problems problems_;
};

}  // namespace quench::frontend
