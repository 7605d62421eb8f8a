#include "tests/fuzz/support/model_parts.h"

#include <array>
#include <cmath>

#include "data/onnx_tensor.h"

namespace quench::testing {
namespace {

constexpr int64_t kMostElements = 512;

/// The values of string attributes.
constexpr auto kWords = std::to_array<std::string_view>({
    // clang-format off
    "", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "constant", "reflect", "edge", "wrap",
    "nearest", "linear", "cubic", "bilinear", "floor", "ceil", "round_prefer_ceil", "asymmetric",
    "align_corners", "half_pixel", "tf_crop_and_resize", "not_larger", "not_smaller", "border",
    "reflection", "avg", "max", "min", "add", "mul", "none", "sum", "mean", "reverse",
    "bidirectional", "circular", "CRD", "IDF", "Relu", "Clip", "Elu", "Softplus", "HardSigmoid",
    // clang-format on
});

/// Suits the equations of Einsum.
void changeWord(std::string& word, Dice& dice) {
  constexpr auto kPieces = std::to_array<std::string_view>({"", "i", "j", "b", ",", "...", "->"});
  if (word.find("->") == std::string::npos && !dice.oneIn(4)) {
    word = dice.among(kWords);
  } else {
    word.replace(dice.below(word.size() + 1), dice.below(2), dice.among(kPieces));
  }
}

}  // namespace

int64_t Dice::integer(int64_t old) {
  constexpr auto kEdges = std::to_array<int64_t>({255, 4096, 4097, 1 << 16, 1 << 20, INT32_MAX,
                                                  int64_t{1} << 36, int64_t{1} << 62, INT64_MAX});
  if (oneIn(6)) {
    return oneIn(3) ? -among(kEdges) - below(2) : among(kEdges);
  }
  return oneIn(3) ? saturatingAdd(old, oneIn(2) ? 1 : -1) : below(12) - 3;
}

float Dice::real(float old) {
  constexpr std::array kEdges{0.0F, 1e-40F, 1e-8F, 0.5F, 0.6F, 1e10F, 3e38F, INFINITY, NAN};
  return oneIn(2) ? among(kEdges) * (oneIn(3) ? -old : 1) : static_cast<float>(integer(1));
}

ModelParts::ModelParts(onnx::ModelProto& model) {
  add(*model.mutable_graph());
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    for (onnx::NodeProto& node : *function.mutable_node()) {
      add(node);
    }
  }
}

void ModelParts::add(onnx::GraphProto& graph) {
  graphs.push_back(&graph);
  for (const onnx::ValueInfoProto& input : graph.input()) {
    names.push_back(input.name());
  }
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    tensors.push_back(&tensor);
    names.push_back(tensor.name());
  }
  for (onnx::SparseTensorProto& sparse : *graph.mutable_sparse_initializer()) {
    tensors.insert(tensors.end(), {sparse.mutable_values(), sparse.mutable_indices()});
  }
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    add(node);
  }
}

void ModelParts::add(onnx::NodeProto& node) {
  nodes.push_back(&node);
  names.insert(names.end(), node.output().begin(), node.output().end());
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    attributes.push_back(&attribute);
    if (attribute.has_t()) {
      tensors.push_back(attribute.mutable_t());
    }
    if (attribute.has_g()) {
      add(*attribute.mutable_g());
    }
  }
}

void fitData(onnx::TensorProto& tensor) {
  const Result<ops::ElementType> element = data::elementTypeFromOnnx(tensor.data_type());
  const int64_t count = ops::elementCount(std::span(tensor.dims().data(), tensor.dims().size()));
  if (element.ok() && count >= 0 && count <= kMostElements) {
    tensor.mutable_raw_data()->resize(count * ops::byteWidth(*element));
  }
}

void changeElements(onnx::TensorProto& tensor, Dice& dice) {
  Result<ops::Tensor> elements = data::tensorFromOnnx(tensor);
  if (!elements.ok() || elements->size() == 0) {
    return;
  }
  ops::withType(elements->element(), [&]<class T> {
    const std::span<T> all = elements->as<T>();
    for (T& element : dice.oneIn(3) ? all : all.subspan(dice.below(all.size()), 1)) {
      if constexpr (std::is_integral_v<T>) {
        element = static_cast<T>(dice.integer(static_cast<int64_t>(element)));
      } else {
        element = static_cast<T>(dice.real(1));
      }
    }
  });
  const ops::TensorView view = elements->view();
  tensor.set_raw_data(view.data, view.byteSize());
}

void changeValue(onnx::AttributeProto& attribute, Dice& dice) {
  switch (attribute.type()) {
    case onnx::AttributeProto::INT:
      attribute.set_i(dice.integer(attribute.i()));
      break;
    case onnx::AttributeProto::FLOAT:
      attribute.set_f(dice.real(attribute.f()));
      break;
    case onnx::AttributeProto::STRING:
      changeWord(*attribute.mutable_s(), dice);
      break;
    case onnx::AttributeProto::INTS:
      changeList(*attribute.mutable_ints(), dice, [&](int64_t old) { return dice.integer(old); });
      break;
    case onnx::AttributeProto::FLOATS:
      changeList(*attribute.mutable_floats(), dice, [&](float old) { return dice.real(old); });
      break;
    case onnx::AttributeProto::STRINGS:
      changeWord(attribute.strings().empty() || dice.oneIn(2)
                     ? *attribute.add_strings()
                     : dice.among(*attribute.mutable_strings()),
                 dice);
      break;
    default:
      break;
  }
}

}  // namespace quench::testing
