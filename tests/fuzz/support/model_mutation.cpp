// libFuzzer's hooks for ONNX models. Few changes of bytes leave a model that parses, so these
// change its parts instead: attributes, shapes, types, constants, wiring, and what nests in what.
#include <algorithm>
#include <array>
#include <cstring>

#include "onnx/defs/schema.h"

#include "frontend/operators/table.h"
#include "frontend/schemas.h"
#include "tests/fuzz/support/model_parts.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t mostSize);

namespace quench::testing {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

class Mutator {
 public:
  /// The model must have an opset and a node.
  Mutator(onnx::ModelProto& model, Dice& dice)
      : model_(model), dice_(dice), parts_(model), node_(*dice.among(parts_.nodes)) {}

  void mutate() {
    // The more fruitful ones stand here twice.
    constexpr std::array kChanges{
        &Mutator::changeAttribute, &Mutator::changeAttribute, &Mutator::addAttribute,
        &Mutator::addAttribute,    &Mutator::changeTensor,    &Mutator::changeTensor,
        &Mutator::changeShape,     &Mutator::changeShape,     &Mutator::changeSizeEverywhere,
        &Mutator::changeType,      &Mutator::fixInput,        &Mutator::freeConstant,
        &Mutator::rewire,          &Mutator::changeOp,        &Mutator::insertNode,
        &Mutator::changeOpset,     &Mutator::changeStorage,   &Mutator::nest};
    (this->*dice_.among(kChanges))();
  }

 private:
  onnx::GraphProto& graph() { return *model_.mutable_graph(); }
  std::string newName() { return text("t", dice_.below(1 << 16)); }
  const onnx::OpSchema* schema() const {
    return frontend::findSchema(node_.op_type(), model_.opset_import(0).version());
  }
  onnx::TypeProto::Tensor* someInput() {
    return graph().input().empty()
               ? nullptr
               : dice_.among(*graph().mutable_input()).mutable_type()->mutable_tensor_type();
  }
  TensorProto& addConstant(const std::string& name, int type, std::span<const int64_t> shape) {
    TensorProto& tensor = *graph().add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(type);
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    fitData(tensor);
    changeElements(tensor, dice_);
    return tensor;
  }

  void changeAttribute() {
    if (dice_.oneIn(8) && !node_.attribute().empty()) {
      node_.mutable_attribute()->DeleteSubrange(dice_.below(node_.attribute_size()), 1);
    } else if (!parts_.attributes.empty()) {
      changeValue(*dice_.among(parts_.attributes), dice_);
    }
  }

  void addAttribute() {
    if (!schema() || schema()->attributes().empty()) {
      return;
    }
    const auto& known = schema()->attributes();
    const auto& [name, formal] = *std::next(known.begin(), dice_.below(known.size()));
    if (std::ranges::count(node_.attribute(), name, &AttributeProto::name) == 0) {
      AttributeProto& attribute = *node_.add_attribute();
      attribute.set_name(name);
      attribute.set_type(formal.type);
      for (int count = dice_.below(6); count >= 0; --count) {
        changeValue(attribute, dice_);
      }
    }
  }

  void changeTensor() {
    if (parts_.tensors.empty()) {
      return;
    }
    TensorProto& tensor = *dice_.among(parts_.tensors);
    if (dice_.oneIn(3)) {
      changeList(*tensor.mutable_dims(), dice_, [&](int64_t old) { return dice_.integer(old); });
      fitData(tensor);
    } else {
      changeElements(tensor, dice_);
    }
  }

  void changeDim(onnx::TensorShapeProto::Dimension& dim) {
    dice_.oneIn(3) ? dim.set_dim_param(std::string(1 + dice_.below(3), 'n'))
                   : dim.set_dim_value(dice_.integer(dim.dim_value()));
  }

  void changeShape() {
    if (onnx::TypeProto::Tensor* input = someInput()) {
      auto& dims = *input->mutable_shape()->mutable_dim();
      if (dims.empty() || dice_.oneIn(5)) {
        dims.Add()->set_dim_value(1 + dice_.below(2));
        dims.SwapElements(dice_.below(dims.size()), dims.size() - 1);
      } else if (dice_.oneIn(5)) {
        dims.DeleteSubrange(dice_.below(dims.size()), 1);
      } else {
        changeDim(dice_.among(dims));
      }
    }
  }

  /// Sizes have to change together for a rule to hold.
  void changeSizeEverywhere() {
    const onnx::TypeProto::Tensor* input = someInput();
    if (!input || input->shape().dim().empty()) {
      return;
    }
    onnx::TensorShapeProto::Dimension after = dice_.among(input->shape().dim());
    const int64_t before = after.dim_value();
    changeDim(after);
    for (onnx::ValueInfoProto& each : *graph().mutable_input()) {
      for (auto& dim :
           *each.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
        dim = dim.dim_value() == before ? after : dim;
      }
    }
    for (TensorProto* tensor : parts_.tensors) {
      if (after.has_dim_value() && std::ranges::count(tensor->dims(), before) > 0) {
        std::ranges::replace(*tensor->mutable_dims(), before, after.dim_value());
        fitData(*tensor);
      }
    }
  }

  void changeType() {
    onnx::TypeProto::Tensor* input = someInput();
    const int before = input && !dice_.oneIn(3) ? input->elem_type() : dice_.below(8);
    const int after = dice_.below(TensorProto::COMPLEX128);
    for (onnx::ValueInfoProto& each : *graph().mutable_input()) {
      if (each.type().tensor_type().elem_type() == before && !dice_.oneIn(8)) {
        each.mutable_type()->mutable_tensor_type()->set_elem_type(after);
      }
    }
    for (TensorProto* tensor : parts_.tensors) {
      if (tensor->data_type() == before && !dice_.oneIn(8)) {
        tensor->set_data_type(after);
        fitData(*tensor);
      }
    }
  }

  /// With constant inputs, import runs the op.
  void fixInput() {
    const bool fixesAll = dice_.oneIn(2);
    for (const onnx::ValueInfoProto& input : graph().input()) {
      std::vector<int64_t> shape;
      for (const auto& dim : input.type().tensor_type().shape().dim()) {
        shape.push_back(dim.has_dim_value() ? dim.dim_value() : 2);
      }
      if ((fixesAll || dice_.oneIn(2)) &&
          std::ranges::count(graph().initializer(), input.name(), &TensorProto::name) == 0) {
        addConstant(input.name(), input.type().tensor_type().elem_type(), shape);
      }
    }
  }

  void freeConstant() {
    auto& constants = *graph().mutable_initializer();
    if (constants.empty()) {
      return;
    }
    const int index = dice_.below(constants.size());
    onnx::ValueInfoProto& input = *graph().add_input();
    input.set_name(constants[index].name());
    onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(constants[index].data_type());
    for (const int64_t size : constants[index].dims()) {
      type.mutable_shape()->add_dim()->set_dim_value(size);
    }
    constants.DeleteSubrange(index, 1);
  }

  /// A tensor of the model, or a new constant.
  std::string someOperand() {
    if (!dice_.oneIn(3)) {
      return dice_.among(parts_.names);
    }
    const std::vector<int64_t> shape(dice_.below(2), dice_.below(5));
    return addConstant(newName(), dice_.oneIn(3) ? TensorProto::FLOAT : TensorProto::INT64, shape)
        .name();
  }

  void rewire() {
    onnx::GraphProto& some = *dice_.among(parts_.graphs);
    if (dice_.oneIn(5)) {
      node_.add_output(newName());
      some.add_output()->set_name(*node_.output().rbegin());
    } else if (dice_.oneIn(6) && !some.output().empty()) {
      dice_.among(*some.mutable_output()).set_name(dice_.among(parts_.names));
    } else if (node_.input().empty() || dice_.oneIn(3)) {
      node_.add_input(someOperand());
    } else if (dice_.oneIn(4)) {
      node_.mutable_input()->RemoveLast();
    } else {
      dice_.among(*node_.mutable_input()) = someOperand();
    }
  }

  void setRandomOp(onnx::NodeProto& node) {
    const std::string_view name = dice_.among(frontend::allOperators()).name;
    const size_t dot = name.rfind('.');
    node.set_domain(std::string(dot == std::string_view::npos ? "" : name.substr(0, dot)));
    node.set_op_type(std::string(name.substr(dot + 1)));
  }

  void changeOp() {
    setRandomOp(node_);
    if (node_.domain().empty()) {
      node_.clear_attribute();
    }
  }

  /// Puts a node behind another. Those that compute with shapes are the likeliest.
  void insertNode() {
    constexpr std::array kUnary{"Shape", "Size", "Neg", "NonZero", "ReduceProd", "ConstantOfShape"};
    constexpr std::array kBinary{"Mul",     "Sub",    "Div",    "Mod",  "Min", "Less",
                                 "Reshape", "Expand", "Gather", "Tile", "Pad", "MatMul"};
    onnx::GraphProto& some = *dice_.among(parts_.graphs);
    if (some.node().empty()) {
      return;
    }
    onnx::NodeProto& first = dice_.among(*some.mutable_node());
    auto& ports = dice_.oneIn(2) ? *first.mutable_input() : *first.mutable_output();
    if (ports.empty()) {
      return;
    }
    const std::string between = newName();
    const std::string outer = std::exchange(dice_.among(ports), between);
    const bool isBefore = &ports == first.mutable_input();
    onnx::NodeProto& node = *some.add_node();
    node.add_input(isBefore ? outer : between);
    node.add_output(isBefore ? between : outer);
    node.set_op_type(dice_.among(kUnary));
    if (dice_.oneIn(2)) {
      node.set_op_type(dice_.among(kBinary));
      node.add_input(dice_.oneIn(3) ? node.input(0) : someOperand());
    }
    if (dice_.oneIn(3)) {
      setRandomOp(node);
    }
  }

  void changeOpset() {
    model_.mutable_opset_import(0)->set_version(
        dice_.oneIn(16) ? dice_.integer(1) : 1 + dice_.below(frontend::newestOpset()));
  }

  void changeStorage() {
    auto& constants = *graph().mutable_initializer();
    if (constants.empty()) {
      return;
    }
    TensorProto& last = *constants.rbegin();
    if (dice_.oneIn(2)) {
      last.set_data_location(TensorProto::EXTERNAL);
      for (const auto& [key, value] :
           {std::pair("location", text("weights")), {"offset", text(dice_.integer(0))}}) {
        onnx::StringStringEntryProto& entry = *last.add_external_data();
        entry.set_key(key);
        entry.set_value(value);
      }
      return;
    }
    onnx::SparseTensorProto& sparse = *graph().add_sparse_initializer();
    *sparse.mutable_dims() = last.dims();
    changeList(*sparse.mutable_dims(), dice_, [&](int64_t old) { return dice_.integer(old); });
    TensorProto& indices = *sparse.mutable_indices();
    indices.set_data_type(TensorProto::INT64);
    *indices.mutable_dims() = last.dims();
    fitData(indices);
    sparse.mutable_values()->Swap(&last);
    constants.RemoveLast();
  }

  /// Moves the node into both branches of an If, the body of a Loop, or a function.
  void nest() {
    if (node_.input().empty() || node_.output().empty()) {
      return;
    }
    const onnx::NodeProto inner = node_;
    node_.clear_attribute();
    node_.clear_domain();
    const int kind = dice_.below(3);
    if (kind == 0) {
      onnx::FunctionProto& function = *model_.add_functions();
      function.set_name(newName());
      *function.mutable_input() = inner.input();
      *function.mutable_output() = inner.output();
      *function.add_node() = inner;
      node_.set_op_type(function.name());
      return;
    }
    const auto addGraph = [&](const char* name) -> onnx::GraphProto& {
      AttributeProto& attribute = *node_.add_attribute();
      attribute.set_name(name);
      attribute.set_type(AttributeProto::GRAPH);
      *attribute.mutable_g()->add_node() = inner;
      attribute.mutable_g()->add_output()->set_name(inner.output(0));
      return *attribute.mutable_g();
    };
    const std::string condition = addConstant(newName(), TensorProto::BOOL, {}).name();
    node_.clear_input();
    node_.mutable_output()->DeleteSubrange(1, node_.output_size() - 1);
    node_.set_op_type(kind == 1 ? "If" : "Loop");
    if (kind == 1) {
      node_.add_input(condition);
      addGraph("then_branch");
      addGraph("else_branch");
      return;
    }
    node_.add_input(addConstant(newName(), TensorProto::INT64, {}).name());
    node_.add_input(condition);
    node_.add_input(inner.input(0));
    onnx::GraphProto& body = addGraph("body");
    for (const std::string& name : {newName(), condition, inner.input(0)}) {
      body.add_input()->set_name(name);
    }
    body.add_output()->set_name(condition);
    body.mutable_output()->SwapElements(0, 1);
  }

  onnx::ModelProto& model_;
  Dice& dice_;
  ModelParts parts_;
  onnx::NodeProto& node_;
};

bool parse(onnx::ModelProto& model, const uint8_t* data, size_t size) {
  return model.ParseFromArray(data, static_cast<int>(size)) && !model.opset_import().empty() &&
         !model.graph().node().empty();
}

/// Zero, which libFuzzer takes for no result, if it does not fit.
size_t write(const onnx::ModelProto& model, uint8_t* data, size_t mostSize) {
  return model.SerializeToArray(data, static_cast<int>(mostSize)) ? model.ByteSizeLong() : 0;
}

/// Appends the nodes of `second`, whose first input becomes the first output of `first`.
void chain(onnx::ModelProto& first, onnx::ModelProto second, const std::string& prefix) {
  const std::string joint = second.graph().input(0).name();
  const auto rename = [&](std::string& name) {
    if (!name.empty()) {
      name = name == joint ? first.graph().output(0).name() : prefix + name;
    }
  };
  second.mutable_graph()->mutable_input()->DeleteSubrange(0, 1);
  second.clear_functions();
  const ModelParts parts(second);
  for (onnx::GraphProto* graph : parts.graphs) {
    for (auto* ports : {graph->mutable_input(), graph->mutable_output()}) {
      std::ranges::for_each(*ports, [&](auto& port) { rename(*port.mutable_name()); });
    }
  }
  std::ranges::for_each(parts.tensors, [&](auto* tensor) { rename(*tensor->mutable_name()); });
  for (onnx::NodeProto* node : parts.nodes) {
    std::ranges::for_each(*node->mutable_input(), rename);
    std::ranges::for_each(*node->mutable_output(), rename);
  }
  first.mutable_graph()->clear_output();
  first.mutable_graph()->MergeFrom(second.graph());
}

}  // namespace
}  // namespace quench::testing

// NOLINTBEGIN(readability-identifier-naming): libFuzzer fixes the names.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t mostSize,
                                          unsigned seed) {
  using namespace quench::testing;
  Dice dice(seed);
  onnx::ModelProto model;
  if (dice.oneIn(16) || !parse(model, data, size)) {
    return LLVMFuzzerMutate(data, size, mostSize);
  }
  Mutator(model, dice).mutate();
  const size_t written = write(model, data, mostSize);
  return written > 0 ? written : size;
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* firstData, size_t firstSize,
                                            const uint8_t* secondData, size_t secondSize,
                                            uint8_t* data, size_t mostSize, unsigned seed) {
  using namespace quench::testing;
  Dice dice(seed);
  onnx::ModelProto first;
  onnx::ModelProto second;
  // libFuzzer chooses this as often as all other changes together.
  if (!dice.oneIn(8) || !parse(first, firstData, firstSize) ||
      !parse(second, secondData, secondSize) || first.graph().output().empty() ||
      second.graph().input().empty()) {
    return 0;
  }
  chain(first, std::move(second), quench::text(dice.below(1000), '/'));
  return write(first, data, mostSize);
}
// NOLINTEND(readability-identifier-naming)
