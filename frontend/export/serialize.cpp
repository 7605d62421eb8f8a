#include "frontend/export/serialize.h"

#include "llvm/ADT/StringSet.h"
#include "onnx/onnx_pb.h"

#include "data/onnx_tensor.h"
#include "frontend/refusal.h"

namespace quench::frontend::exporting {
namespace {

// The IR version that came with the draft's first opset. Later opsets need nothing newer here.
constexpr int64_t kIrVersion = 10;
// Protobuf stops at 2 GiB. This leaves room for the graph beside the weights.
constexpr int64_t kMaxInlineBytes = (int64_t{2048} - 64) << 20;
// Shape inference cannot read external data, so shapes, axes and the like stay in the model.
constexpr int64_t kMinExternalBytes = 1024;
// ONNX recommends whole pages, so that a reader can map the weights.
constexpr int64_t kExternalAlignment = 4096;

class UniqueNames {
 public:
  bool claim(const std::string& name) { return !name.empty() && taken_.insert(name).second; }

  std::string claimLike(const std::string& stem) {
    std::string name = stem;
    while (!claim(name)) {
      name = text(stem, "_", ++suffixes_[stem]);
    }
    return name;
  }

 private:
  llvm::StringSet<> taken_;
  llvm::StringMap<int> suffixes_;
};

/// Such a node mostly serves another one of the same origin, which then has first claim to the
/// name.
bool isAuxiliary(const Draft::Node& node) {
  return llvm::is_contained({"Transpose", "Reshape", "QuantizeLinear", "DequantizeLinear"},
                            node.type);
}

void setAttribute(onnx::AttributeProto& proto, const Attribute& attribute) {
  proto.set_name(std::string(attribute.name));
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&attribute.value)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* word = std::get_if<std::string>(&attribute.value)) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(*word);
  } else {
    const auto& list = std::get<std::vector<int64_t>>(attribute.value);
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Add(list.begin(), list.end());
  }
}

/// The expression without its symbols' ranges, which ONNX has no place for.
std::string parameterOf(const ops::Dim& dim) {
  std::string name;
  const std::string whole = toString(dim);
  for (llvm::StringRef rest = whole; !rest.empty(); rest = rest.split('}').second) {
    name += rest.split('{').first;
  }
  return name;
}

class Serializer {
 public:
  Serializer(Draft draft, const ExportOptions& options)
      : draft_(std::move(draft)), options_(options), names_(draft_.tensors.size()) {
    int64_t weightBytes = 0;
    for (const Draft::Tensor& tensor : draft_.tensors) {
      weightBytes += tensor.constant ? tensor.constant->view().byteSize() : 0;
    }
    external_ = options.externalData || weightBytes > kMaxInlineBytes;
  }

  ExportedModel run() && {
    model_.set_ir_version(kIrVersion);
    model_.add_opset_import()->set_version(draft_.opset);
    model_.set_producer_name("quench");
    model_.set_producer_version(options_.producerVersion);
    claimOriginalNames();
    write(draft_.graph, *model_.mutable_graph(), "main");
    require(model_.ByteSizeLong() <= INT32_MAX, "the graph is too large for an ONNX file");
    return {model_.SerializeAsString(), std::move(data_)};
  }

 private:
  void claimOriginalNames() {
    const auto claim = [&](TensorId tensor) {
      if (tensorNames_.claim(draft_.tensors[tensor].name)) {
        names_[tensor] = draft_.tensors[tensor].name;
      }
    };
    for (const auto* ports : {&draft_.graph.inputs, &draft_.graph.outputs}) {
      std::ranges::for_each(*ports, claim, &Draft::Port::tensor);
    }
    for (TensorId tensor = 0; tensor < names_.size(); ++tensor) {
      claim(tensor);
    }
    for (const bool auxiliary : {false, true}) {
      for (const Draft::Node& node : draft_.graph.nodes) {
        if (isAuxiliary(node) == auxiliary && nodeNames_.claim(node.origin)) {
          heirs_.insert(&node);
        }
      }
    }
  }

  /// A constant goes into the model when it is first named.
  std::string nameOf(TensorId tensor, const std::string& fallback) {
    if (tensor == kAbsent) {
      return "";
    }
    if (names_[tensor].empty()) {
      names_[tensor] = tensorNames_.claimLike(fallback);
    }
    if (const auto constant = std::exchange(draft_.tensors[tensor].constant, std::nullopt)) {
      addInitializer(names_[tensor], *constant);
    }
    return names_[tensor];
  }

  void addInitializer(const std::string& name, const ops::TensorView& value) {
    onnx::TensorProto& proto = *model_.mutable_graph()->add_initializer();
    proto.set_name(name);
    proto.set_data_type(data::onnxType(value.element));
    proto.mutable_dims()->Add(value.shape.begin(), value.shape.end());
    const std::string_view bytes(reinterpret_cast<const char*>(value.data), value.byteSize());
    if (!external_ || value.byteSize() < kMinExternalBytes) {
      proto.mutable_raw_data()->assign(bytes);
      return;
    }
    data_.resize(roundUp(std::ssize(data_), kExternalAlignment));
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, entry] : {std::pair("location", options_.dataFile),
                                     {"offset", text(data_.size())},
                                     {"length", text(bytes.size())}}) {
      onnx::StringStringEntryProto& pair = *proto.add_external_data();
      pair.set_key(key);
      pair.set_value(entry);
    }
    data_ += bytes;
  }

  void write(const Draft::Port& port, onnx::ValueInfoProto& proto, const std::string& fallback) {
    proto.set_name(nameOf(port.tensor, fallback));
    onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
    type.set_elem_type(data::onnxType(port.type.element));
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const ops::Dim& dim : port.type.shape) {
      if (dim.isConstant()) {
        shape.add_dim()->set_dim_value(dim.value());
      } else {
        shape.add_dim()->set_dim_param(parameterOf(dim));
      }
    }
  }

  void write(const Draft::Node& node, onnx::NodeProto& proto) {
    const std::string name = heirs_.contains(&node)
                                 ? node.origin
                                 : nodeNames_.claimLike(text(node.origin, "/", node.type));
    proto.set_name(name);
    proto.set_op_type(node.type);
    for (const auto& [index, input] : llvm::enumerate(node.inputs)) {
      proto.add_input(nameOf(input, text(name, "_input_", index)));
    }
    for (const auto& [index, output] : llvm::enumerate(node.outputs)) {
      proto.add_output(nameOf(output, text(name, "_output_", index)));
    }
    for (const Attribute& attribute : node.attributes) {
      setAttribute(*proto.add_attribute(), attribute);
    }
    if (node.body) {
      onnx::AttributeProto& body = *proto.add_attribute();
      body.set_name("body");
      body.set_type(onnx::AttributeProto::GRAPH);
      write(*node.body, *body.mutable_g(), name + "/body");
    }
  }

  void write(const Draft::Graph& graph, onnx::GraphProto& proto, const std::string& name) {
    proto.set_name(name);
    for (const Draft::Port& input : graph.inputs) {
      write(input, *proto.add_input(), name + "_input");
    }
    for (const Draft::Node& node : graph.nodes) {
      write(node, *proto.add_node());
    }
    for (const Draft::Port& output : graph.outputs) {
      write(output, *proto.add_output(), name + "_output");
    }
  }

  Draft draft_;
  const ExportOptions& options_;
  bool external_ = false;
  onnx::ModelProto model_;
  std::string data_;
  std::vector<std::string> names_;
  UniqueNames tensorNames_;
  UniqueNames nodeNames_;
  /// The nodes that bear their origin's name.
  llvm::DenseSet<const Draft::Node*> heirs_;
};

}  // namespace

ExportedModel serialize(Draft draft, const ExportOptions& options) {
  return Serializer(std::move(draft), options).run();
}

}  // namespace quench::frontend::exporting
