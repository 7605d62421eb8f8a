#include "frontend/scope.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

#include "frontend/builder.h"
#include "frontend/operators/table.h"
#include "frontend/schemas.h"

namespace quench::frontend {
namespace {

/// Such as `Conv` or `com.microsoft.FusedConv`.
std::string qualifiedOp(const onnx::NodeProto& node) {
  const std::string domain = canonicalDomain(node.domain());
  return domain.empty() ? node.op_type() : text(domain, '.', node.op_type());
}

template <class List>
void addOpsets(const List& imports, std::map<std::string, int64_t>& opsets) {
  for (const onnx::OperatorSetIdProto& opset : imports) {
    opsets[canonicalDomain(opset.domain())] = opset.version();
  }
}

/// Of the graph that an attribute may hold. As in a scope, each graph counts as a node too.
int64_t countNodes(const onnx::AttributeProto& holder) {
  int64_t count = holder.has_g() ? holder.g().node_size() + 1 : 0;
  for (const onnx::NodeProto& node : holder.g().node()) {
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      count += countNodes(attribute);
    }
  }
  return count;
}

/// Replaces each reference to an attribute of the function by the caller's value or the default.
void resolveReferences(NodeList& nodes, const llvm::StringMap<const onnx::AttributeProto*>& given,
                       ModelContext& context) {
  for (onnx::NodeProto& node : nodes) {
    auto& attributes = *node.mutable_attribute();
    for (auto attribute = attributes.begin(); attribute != attributes.end();) {
      if (attribute->ref_attr_name().empty()) {
        if (attribute->has_g()) {
          resolveReferences(*attribute->mutable_g()->mutable_node(), given, context);
        }
        ++attribute;
      } else if (const onnx::AttributeProto* value = given.lookup(attribute->ref_attr_name())) {
        // Each call in a chain could double a graph that it passes on.
        context.addNodes(countNodes(*value));
        const std::string name = attribute->name();
        *attribute = *value;
        attribute++->set_name(name);
      } else {
        attribute = attributes.erase(attribute);
      }
    }
  }
}

/// Turns the main graph's Constant nodes into initializers, so that their data is freed alike.
void hoistConstants(onnx::GraphProto& graph) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    if (qualifiedOp(node) == "Constant" && node.output_size() == 1 && node.attribute_size() == 1 &&
        node.attribute(0).name() == "value" && node.attribute(0).t().has_raw_data()) {
      onnx::TensorProto& initializer = *graph.add_initializer();
      initializer.Swap(node.mutable_attribute(0)->mutable_t());
      initializer.set_name(node.output(0));
      node.clear_output();
    }
  }
}

}  // namespace

Scope::Scope(ModelContext& context, onnx::ModelProto& model)
    : context_(context), nodes_(model.graph().node()) {
  addOpsets(model.opset_import(), opsets_);
  hoistConstants(*model.mutable_graph());
  declare(model.graph());
}

Scope::Scope(Scope& caller, const NodeList& nodes, Author author)
    : context_(caller.context_),
      nodes_(nodes),
      opsets_(caller.opsets_),
      author_(author),
      depth_(caller.depth_ + 1),
      owner_(caller.current_),
      currentType_(caller.currentType_) {
  context_.enforce(checkDepth(depth_));
  context_.addNodes(nodes.size() + 1);
}

void Scope::declare(const onnx::GraphProto& graph) {
  for (const onnx::TensorProto& initializer : graph.initializer()) {
    dense_[initializer.name()] = &initializer;
  }
  for (const onnx::SparseTensorProto& initializer : graph.sparse_initializer()) {
    sparse_[initializer.values().name()] = &initializer;
  }
  for (const onnx::ValueInfoProto& input : graph.input()) {
    inputs_.insert(input.name());
  }
}

//===-- Names ---------------------------------------------------------------------------------===//

Value Scope::lookUp(const std::string& name) {
  if (name.empty() || values_.contains(name)) {
    return values_.lookup(name);
  }
  if (dense_.contains(name) || sparse_.contains(name)) {
    return values_[name] = readInitializer(name);
  }
  require(!inputs_.contains(name), "input '", name,
          "' is not a tensor of booleans, 8- to 64-bit integers, f16, f32 or f64");
  require(enclosing_, "the model has no tensor named '", name, "'");
  return enclosing_->lookUp(name);
}

Value Scope::readInitializer(const std::string& name) {
  const onnx::TensorProto* dense = dense_.lookup(name);
  context_.builder.setNode(name);
  Value value;
  try {
    value = dense ? context_.constantOf(*dense) : context_.constantOf(*sparse_.lookup(name));
  } catch (const std::runtime_error& error) {
    refuse("tensor '", name, "': ", error.what());
  }
  if (dense && depth_ == 0) {
    onnx::TensorProto().Swap(const_cast<onnx::TensorProto*>(dense));
  }
  return value;
}

bool Scope::readsFailure(const onnx::NodeProto& node) const {
  return !failed_.empty() && llvm::any_of(namesReadBy(node), [&](const std::string& name) {
    return !name.empty() && failed_.contains(name);
  });
}

//===-- Graphs and functions ------------------------------------------------------------------===//

Values Scope::compute(std::span<const std::string> outputs) {
  const std::vector<std::string> names = nodeNames(nodes_);
  const std::vector<int> order = schedule(nodes_, outputs);
  int64_t called = 0;
  for (const int index : order) {
    called += callSize(nodes_[index], depth_);
  }
  context_.expect({.nodes = called});
  for (const int index : order) {
    importOrReport(nodes_[index], names[index]);
    // Only the main graph goes on, or the failures of nested calls could multiply.
    if (depth_ > 0 && context_.isPastLimit() && !problems_.empty()) {
      break;
    }
  }
  if (!problems_.empty()) {
    refuse(problems_.describe());
  }
  Values results;
  for (const std::string& name : outputs) {
    results.push_back(lookUp(name));
    require(results.back() || depth_ > 0, "an output has no name");
  }
  return results;
}

Values Scope::computeNested(Scope& inner, std::span<const std::string> outputs) {
  Values results = inner.compute(outputs);
  context_.builder.setNode(current_, currentType_);
  return results;
}

Values Scope::computeGraph(const onnx::GraphProto& graph, const Values& arguments,
                           std::span<const std::string> outputs) {
  Scope inner(*this, graph.node(), author_);
  inner.enclosing_ = this;
  inner.declare(graph);
  require(std::ssize(arguments) == graph.input_size(), "the subgraph takes ", graph.input_size(),
          " inputs, but should take ", arguments.size());
  for (int index = 0; index < graph.input_size(); ++index) {
    inner.bind(graph.input(index).name(), arguments[index]);
  }
  Values results = computeNested(inner, outputs);
  require(!llvm::is_contained(results, Value()), "an output of the subgraph has no name");
  return results;
}

Values Scope::inlineGraph(const onnx::GraphProto& graph, const Values& arguments) {
  std::vector<std::string> outputs;
  std::ranges::transform(graph.output(), std::back_inserter(outputs), &onnx::ValueInfoProto::name);
  return computeGraph(graph, arguments, outputs);
}

std::optional<Values> Scope::preview(const onnx::GraphProto& graph, const Values& arguments,
                                     std::span<const int> outputs) {
  if (context_.isPreview) {
    return std::nullopt;
  }
  const llvm::SaveAndRestore isPreview(context_.isPreview, true);
  const llvm::SaveAndRestore nodesInlined(context_.nodesInlined);
  try {
    return computeGraph(graph, arguments, namesOfOutputs(graph, outputs));
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

Values Scope::call(onnx::FunctionProto function, const onnx::NodeProto& caller,
                   const Values& arguments, Author author) {
  llvm::StringMap<const onnx::AttributeProto*> given;
  for (const auto* attributes : {&function.attribute_proto(), &caller.attribute()}) {
    for (const onnx::AttributeProto& attribute : *attributes) {
      given[attribute.name()] = &attribute;
    }
  }
  resolveReferences(*function.mutable_node(), given, context_);

  Scope inner(*this, function.node(), author);
  addOpsets(function.opset_import(), inner.opsets_);
  require(std::ssize(arguments) <= function.input_size() &&
              caller.output_size() <= function.output_size(),
          "the function has only ", function.input_size(), " inputs and ", function.output_size(),
          " outputs");
  for (int index = 0; index < function.input_size(); ++index) {
    inner.bind(function.input(index), index < std::ssize(arguments) ? arguments[index] : Value());
  }
  std::vector<std::string> outputs;
  outputs.reserve(caller.output_size());
  for (int index = 0; index < caller.output_size(); ++index) {
    outputs.push_back(caller.output(index).empty() ? "" : function.output(index));
  }
  // The cache goes by address, and this copy of the function is about to go.
  auto outerConstants = std::exchange(context_.constants, {});
  const llvm::scope_exit restore([&] { context_.constants = std::move(outerConstants); });
  return computeNested(inner, outputs);
}

//===-- Nodes ---------------------------------------------------------------------------------===//

const onnx::FunctionProto* Scope::functionFor(const onnx::NodeProto& node) const {
  const auto found =
      context_.functions.find({canonicalDomain(node.domain()), node.op_type(), node.overload()});
  return found == context_.functions.end() || author_ == Author::onnx ? nullptr : found->second;
}

/// Zero unless the node calls a function of the model. Recursion is left to the limit on depth.
int64_t Scope::callSize(const onnx::NodeProto& node, int depth) const {
  const onnx::FunctionProto* function = context_.functions.empty() ? nullptr : functionFor(node);
  if (!function || depth > kMaxDepth) {
    return 0;
  }
  const auto [known, isNew] = context_.callSizes.try_emplace(function, 0);
  if (isNew) {
    int64_t size = function->node_size() + 1;
    for (const onnx::NodeProto& inner : function->node()) {
      size += callSize(inner, depth + 1);
    }
    known->second = std::min(size, kMaxNodes + 1);
  }
  return known->second;
}

int64_t Scope::opsetOf(const onnx::NodeProto& node) const {
  const auto found = opsets_.find(canonicalDomain(node.domain()));
  return found == opsets_.end() ? 0 : found->second;
}

void Scope::importOrReport(const onnx::NodeProto& node, const std::string& name) {
  if (author_ == Author::onnx) {
    current_ = owner_;
    importNode(node);
    return;
  }
  current_ = owner_.empty() ? name : text(owner_, '/', name);
  currentType_ = node.op_type();
  try {
    checkSupport(node);
    if (!readsFailure(node)) {
      importNode(node);
      return;
    }
    surveyBodies(node, name);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    report(node, name, error.what());
  }
  failed_.insert_range(node.output());
}

/// Reports the unsupported ops inside a node that cannot be imported for want of its inputs.
void Scope::surveyBodies(const onnx::NodeProto& outer, const std::string& outerName) {
  std::vector<std::pair<const NodeList*, std::string>> bodies;
  const auto enter = [&](const onnx::NodeProto& node, const std::string& name) {
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      bodies.emplace_back(&attribute.g().node(), name);
    }
    if (const onnx::FunctionProto* function = functionFor(node);
        function && surveyed_.insert(function).second) {
      bodies.emplace_back(&function->node(), name);
    }
  };
  enter(outer, outerName);
  while (!bodies.empty()) {
    const auto [nodes, owner] = bodies.back();
    bodies.pop_back();
    const std::vector<std::string> names = nodeNames(*nodes);
    for (const auto& [node, name] : llvm::zip(*nodes, names)) {
      if (!functionFor(node) && !findOperator(qualifiedOp(node))) {
        context_.isRefused = true;
        report(node, text(owner, '/', name), whyUnsupported(qualifiedOp(node)));
      }
      enter(node, text(owner, '/', name));
    }
  }
}

void Scope::report(const onnx::NodeProto& node, const std::string& name, const std::string& cause) {
  problems_.add(name, text(qualifiedOp(node), ", opset ", opsetOf(node)), cause);
}

void Scope::checkSupport(const onnx::NodeProto& node) const {
  if (functionFor(node)) {
    return;
  }
  if (!findOperator(qualifiedOp(node))) {
    context_.isRefused = true;
    refuse(whyUnsupported(qualifiedOp(node)));
  }
  if (!canonicalDomain(node.domain()).empty()) {
    return;
  }
  const int64_t opset = opsetOf(node);
  require(opset <= newestOpset(), "the newest supported opset is ", newestOpset(),
          "; export the model for that one");
  const onnx::OpSchema* schema = findSchema(node.op_type(), opset);
  if (!schema) {
    require(predatesItsSchema(node.op_type()), "ONNX has no such op in this opset");
    return;
  }
  require(opset >= kOldestOpset || schema == findSchema(node.op_type(), kOldestOpset),
          "the oldest supported opset is ", kOldestOpset, "; convert the model to a newer one");
}

void Scope::importNode(const onnx::NodeProto& node) {
  Values inputs;
  for (const std::string& name : node.input()) {
    inputs.push_back(lookUp(name));
  }
  Builder& builder = context_.builder;
  builder.setNode(current_, currentType_);
  const size_t start = builder.mark();
  const onnx::FunctionProto* function = functionFor(node);
  const Values outputs =
      function ? call(*function, node, inputs, Author::model) : importOperator(node, inputs);
  for (int index = 0; index < node.output_size(); ++index) {
    const std::string& name = node.output(index);
    if (name.empty()) {
      continue;
    }
    require(index < std::ssize(outputs) && outputs[index], "output ", index, " is not supported");
    require(depth_ > 0 || !(inputs_.contains(name) || dense_.contains(name)), "tensor '", name,
            "' is defined more than once");
    bind(name, outputs[index]);
    if (author_ == Author::model && !context_.isPreview) {
      builder.nameTensor(outputs[index], fullTensorName(name), start);
    }
  }
}

/// Inner tensors are named like inner nodes. Each later pass of a loop adds its number, as in `#2`.
std::string Scope::fullTensorName(const std::string& name) {
  if (depth_ == 0) {
    return name;
  }
  const std::string full = text(owner_, '/', name);
  const int64_t count = ++context_.innerTensors[full];
  return count == 1 ? full : text(full, '#', count);
}

Values Scope::importOperator(const onnx::NodeProto& node, const Values& inputs) {
  const Operator* op = findOperator(qualifiedOp(node));
  require(op, "its definition needs ", qualifiedOp(node), ", which is not supported");
  const int64_t opset = opsetOf(node);
  const onnx::OpSchema* schema =
      canonicalDomain(node.domain()).empty() ? findSchema(node.op_type(), opset) : nullptr;
  if (schema && author_ == Author::model) {
    checkAgainstSchema(*schema, node, inputs);
  }
  if (op->halves == Halves::kept) {
    return op->import(Node(*this, node, schema, opset, inputs));
  }
  Builder& builder = context_.builder;
  Values widened;
  for (const Value input : inputs) {
    widened.push_back(builder.widen(input));
  }
  Values outputs = op->import(Node(*this, node, schema, opset, widened));
  for (size_t index = 0; widened != inputs && index < outputs.size(); ++index) {
    if (schema ? isHalfOutput(*schema, index, inputs) : widened[0] != inputs[0]) {
      outputs[index] = builder.narrow(outputs[index]);
    }
  }
  return outputs;
}

}  // namespace quench::frontend
