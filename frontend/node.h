// One ONNX node as its importer sees it: operands as values, and attributes with their defaults.
// Every accessor refuses what is missing or of the wrong kind.
#pragma once

#include <string>
#include <string_view>

#include "frontend/model_size.h"
#include "frontend/value.h"

namespace onnx {
class AttributeProto;
class GraphProto;
class NodeProto;
class OpSchema;
}  // namespace onnx

namespace quench::frontend {

class Scope;

class Node {
 public:
  /// `schema` is null for an op that the ONNX library does not define.
  Node(Scope& scope, const onnx::NodeProto& proto, const onnx::OpSchema* schema, int64_t opset,
       Values inputs)
      : scope_(scope), proto_(proto), schema_(schema), opset_(opset), inputs_(std::move(inputs)) {}

  Builder& builder() const;
  /// The version of the node's own domain.
  int64_t opset() const { return opset_; }
  size_t outputCount() const;
  bool hasOutput(size_t index) const;

  /// All of them, where each one that is left out is an empty value.
  const Values& inputs() const { return inputs_; }
  Value input(size_t index) const;
  Value optionalInput(size_t index) const;

  // The contents of an input that must be known at compile time.
  Dims knownDims(size_t index) const;
  Integers knownIntegers(size_t index) const;
  std::vector<double> knownReals(size_t index) const;
  /// These two take an input with one element.
  Dim knownDim(size_t index) const;
  int64_t knownInteger(size_t index) const;

  /// Whether the node itself sets the attribute.
  bool has(std::string_view name) const;
  // An attribute that the node leaves out has the schema's default, or failing that the fallback.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name) const { return integer(name, 0) != 0; }
  float real(std::string_view name, std::optional<float> fallback = {}) const;
  std::string string(std::string_view name, std::optional<std::string> fallback = {}) const;
  Integers integers(std::string_view name, std::optional<Integers> fallback = {}) const;
  /// These two are empty if the attribute is left out.
  std::vector<float> reals(std::string_view name) const;
  std::vector<std::string> strings(std::string_view name) const;
  /// Dense or sparse.
  Value tensor(std::string_view name) const;
  ElementType elementType(std::string_view name) const;
  template <NamedEnum Enum>
  Enum choice(std::string_view name, Enum fallback = {}) const {
    return orRefuse(
        within(parseEnum<Enum>(string(name, text(fallback))), "attribute '", name, "'"));
  }
  /// A string attribute that must be one of the options, the first of which is the fallback.
  std::string oneOf(std::string_view name, std::initializer_list<std::string_view> options) const;
  /// A list that older opsets keep in an attribute and newer ones take as an input.
  std::optional<Integers> attributeOrInput(std::string_view name, size_t index) const;

  /// Imports the function by which ONNX defines the op.
  Values expand() const;
  /// Imports the graph in an attribute, in line.
  Values inlineGraph(std::string_view name, const Values& arguments) const;
  /// See `Scope::preview`.
  std::optional<Values> preview(std::string_view name, const Values& arguments,
                                std::span<const int> outputs) const;
  /// The positions of that graph's inputs that these of its outputs depend on, in rising order.
  std::vector<int> inputsBehind(std::string_view name, std::span<const int> outputs) const;
  /// Of the whole model so far.
  Growth growth() const;
  /// Refuses now if that much more, so many times, would be too much.
  void expect(Growth more, int64_t times) const;
  /// Leaves it to a run to fail on a path that could not be imported, and warns the user. Refuses
  /// at once if the cause is one that no inputs excuse.
  void deferFailure(std::string_view path, const std::string& cause) const;
  /// The user's bound on a loop whose end is known only at run time.
  std::optional<int64_t> maxPasses() const;

 private:
  const onnx::AttributeProto* find(std::string_view name, int type, bool required) const;
  const onnx::GraphProto& graph(std::string_view name) const;
  std::string inputName(size_t index) const;
  [[noreturn]] void refuseUnknown(size_t index) const;

  Scope& scope_;
  const onnx::NodeProto& proto_;
  const onnx::OpSchema* schema_;
  int64_t opset_;
  Values inputs_;
};

}  // namespace quench::frontend
