#include "frontend/node.h"

#include "onnx/onnx_pb.h"

#include "data/onnx_tensor.h"
#include "frontend/builder.h"
#include "frontend/schemas.h"
#include "frontend/scope.h"

namespace quench::frontend {

using onnx::AttributeProto;

Builder& Node::builder() const { return scope_.context().builder; }
size_t Node::outputCount() const { return proto_.output_size(); }

bool Node::hasOutput(size_t index) const {
  return index < outputCount() && !proto_.output(static_cast<int>(index)).empty();
}

Value Node::optionalInput(size_t index) const {
  return index < inputs_.size() ? inputs_[index] : Value();
}

Value Node::input(size_t index) const {
  if (!optionalInput(index)) {
    refuse(inputName(index), " is missing");
  }
  return inputs_[index];
}

std::string Node::inputName(size_t index) const {
  const std::string formal = schema_ ? formalInputName(*schema_, index) : "";
  return formal.empty() ? text("input ", index) : text("'", formal, "'");
}

void Node::refuseUnknown(size_t index) const {
  const std::vector<std::string> sources = builder().inputsBehind(input(index));
  require(!sources.empty(), inputName(index), " must be a constant",
          input(index).contents() ? ", but follows from a symbolic size" : "");
  refuse(inputName(index), " depends on input", sources.size() > 1 ? "s '" : " '",
         join(sources, "', '"), "'; fix ", sources.size() > 1 ? "them" : "it", " with --const ",
         join(sources, "=FILE.npy --const "), "=FILE.npy");
}

Dims Node::knownDims(size_t index) const {
  require(!ops::isFloat(input(index).element()), inputName(index), " must hold integers");
  std::optional<Dims> contents = input(index).contents();
  if (!contents) {
    refuseUnknown(index);
  }
  return *std::move(contents);
}

Integers Node::knownIntegers(size_t index) const {
  Integers numbers;
  for (const Dim& element : knownDims(index)) {
    if (!element.isConstant()) {
      refuseUnknown(index);
    }
    numbers.push_back(element.value());
  }
  return numbers;
}

std::vector<double> Node::knownReals(size_t index) const {
  const std::optional<ops::TensorView> view = input(index).constant();
  if (!view) {
    refuseUnknown(index);
  }
  std::vector<double> numbers(view->size());
  for (int64_t at = 0; at < view->size(); ++at) {
    numbers[at] = ops::elementAsDouble(*view, at);
  }
  return numbers;
}

Dim Node::knownDim(size_t index) const {
  require(input(index).size() == 1, inputName(index), " must have one element, but has shape ",
          input(index).shape());
  return knownDims(index)[0];
}

int64_t Node::knownInteger(size_t index) const {
  const Dim number = knownDim(index);
  if (!number.isConstant()) {
    refuseUnknown(index);
  }
  return number.value();
}

bool Node::has(std::string_view name) const {
  return std::ranges::count(proto_.attribute(), name, &AttributeProto::name) != 0;
}

const AttributeProto* Node::find(std::string_view name, int type, bool required) const {
  const auto own = std::ranges::find(proto_.attribute(), name, &AttributeProto::name);
  const AttributeProto* found = nullptr;
  if (own != proto_.attribute().end()) {
    found = &*own;
  } else if (schema_) {
    found = defaultAttribute(*schema_, std::string(name));
  }
  require(found || !required, "attribute '", name, "' is missing");
  require(!found || found->type() == type, "attribute '", name, "' must be of type ",
          AttributeProto::AttributeType_Name(static_cast<AttributeProto::AttributeType>(type)));
  return found;
}

int64_t Node::integer(std::string_view name, std::optional<int64_t> fallback) const {
  const AttributeProto* found = find(name, AttributeProto::INT, !fallback);
  return found ? found->i() : *fallback;
}

float Node::real(std::string_view name, std::optional<float> fallback) const {
  const AttributeProto* found = find(name, AttributeProto::FLOAT, !fallback);
  return found ? found->f() : *fallback;
}

std::string Node::string(std::string_view name, std::optional<std::string> fallback) const {
  const AttributeProto* found = find(name, AttributeProto::STRING, !fallback);
  return found ? found->s() : *std::move(fallback);
}

Integers Node::integers(std::string_view name, std::optional<Integers> fallback) const {
  const AttributeProto* found = find(name, AttributeProto::INTS, !fallback);
  return found ? Integers(found->ints().begin(), found->ints().end()) : *std::move(fallback);
}

std::vector<float> Node::reals(std::string_view name) const {
  const AttributeProto* found = find(name, AttributeProto::FLOATS, false);
  return found ? std::vector(found->floats().begin(), found->floats().end()) : std::vector<float>();
}

std::vector<std::string> Node::strings(std::string_view name) const {
  const AttributeProto* found = find(name, AttributeProto::STRINGS, false);
  return found ? std::vector(found->strings().begin(), found->strings().end())
               : std::vector<std::string>();
}

Value Node::tensor(std::string_view name) const {
  ModelContext& context = scope_.context();
  return name.starts_with("sparse_")
             ? context.constantOf(find(name, AttributeProto::SPARSE_TENSOR, true)->sparse_tensor())
             : context.constantOf(find(name, AttributeProto::TENSOR, true)->t());
}

ElementType Node::elementType(std::string_view name) const {
  const int64_t type = std::clamp<int64_t>(integer(name), INT32_MIN, INT32_MAX);
  return orRefuse(data::elementTypeFromOnnx(static_cast<int32_t>(type)));
}

std::string Node::oneOf(std::string_view name,
                        std::initializer_list<std::string_view> options) const {
  std::string chosen = string(name, std::string(*options.begin()));
  require(llvm::is_contained(options, chosen), "attribute '", name, "': '", chosen,
          "' is not one of ", join(options, ", "));
  return chosen;
}

std::optional<Integers> Node::attributeOrInput(std::string_view name, size_t index) const {
  if (has(name)) {
    return integers(name);
  }
  return optionalInput(index) ? std::optional(knownIntegers(index)) : std::nullopt;
}

Values Node::expand() const {
  require(schema_, "ONNX does not define this op as a function");
  return scope_.call(functionBody(*schema_, proto_, opset_, inputs_), proto_, inputs_,
                     Scope::Author::onnx);
}

const onnx::GraphProto& Node::graph(std::string_view name) const {
  return find(name, AttributeProto::GRAPH, true)->g();
}

Values Node::inlineGraph(std::string_view name, const Values& arguments) const {
  return scope_.inlineGraph(graph(name), arguments);
}

std::optional<Values> Node::preview(std::string_view name, const Values& arguments,
                                    std::span<const int> outputs) const {
  return scope_.preview(graph(name), arguments, outputs);
}

std::vector<int> Node::inputsBehind(std::string_view name, std::span<const int> outputs) const {
  return frontend::inputsBehind(graph(name), outputs);
}

Growth Node::growth() const { return scope_.context().growth(); }

void Node::expect(Growth more, int64_t times) const {
  scope_.context().expect(
      {saturatingMultiply(more.nodes, times), saturatingMultiply(more.tensors, times)});
}

void Node::deferFailure(std::string_view path, const std::string& cause) const {
  ModelContext& context = scope_.context();
  require(!context.isRefused && !context.isPastLimit(), cause);
  if (!context.isPreview) {
    context.warnings.push_back(
        text("a run fails if it takes ", path, " of node '", scope_.currentName(), "': ", cause));
  }
  builder().setNode(scope_.currentName());
}

std::optional<int64_t> Node::maxPasses() const {
  scope_.context().usedMaxPasses = true;
  return scope_.context().maxPasses;
}

}  // namespace quench::frontend
