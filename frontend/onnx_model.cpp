#include "frontend/onnx_model.h"

#include <set>

#include "llvm/ADT/StringSet.h"
#include "onnx/onnx_pb.h"

#include "data/conversion.h"
#include "data/files.h"
#include "data/onnx_tensor.h"
#include "frontend/model_size.h"
#include "frontend/schedule.h"
#include "frontend/source_hash.h"
#include "google/protobuf/io/coded_stream.h"
#include "ops/shape.h"

namespace quench::frontend {
namespace {

/// The tag of `ir_version`, which is the field that every exporter writes first.
constexpr char kFirstByte = 0x08;

Status checkFileSize(uintmax_t bytes) {
  QUENCH_REQUIRE(bytes <= INT32_MAX, "is over 2 GiB, which no ONNX file can be; save the ",
                 "model with its weights as external data");
  return {};
}

bool parseNested(const std::string& bytes, onnx::ModelProto& model) {
  // A subgraph lies in an attribute of a node. The library's own limit would allow 32 of them.
  constexpr int kMessagesPerSubgraph = 3;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(stream.RecursionBudget() + kMessagesPerSubgraph * kMaxDepth);
  return model.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

DeclaredDim declaredDim(const onnx::TensorShapeProto::Dimension& dim) {
  if (dim.has_dim_value() && dim.dim_value() >= 0) {
    return {dim.dim_value(), ""};
  }
  const std::string& symbol = dim.dim_param();
  return {-1, symbol == "?" || symbol == "-1" || symbol == "None" ? "" : symbol};
}

Result<std::vector<DeclaredInput>> declaredInputs(const onnx::GraphProto& graph) {
  llvm::StringSet<> seen;
  for (const onnx::TensorProto& initializer : graph.initializer()) {
    seen.insert(initializer.name());
  }
  for (const onnx::SparseTensorProto& initializer : graph.sparse_initializer()) {
    seen.insert(initializer.values().name());
  }
  std::vector<DeclaredInput> inputs;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    const onnx::TypeProto::Tensor& type = input.type().tensor_type();
    const Result<ops::ElementType> element = data::elementTypeFromOnnx(type.elem_type());
    if (!element.ok() || !seen.insert(input.name()).second) {
      continue;
    }
    inputs.push_back({input.name(), *element});
    if (type.has_shape()) {
      QUENCH_REQUIRE(std::cmp_less_equal(type.shape().dim_size(), ops::kMaxRank), "input '",
                     input.name(), "' has rank ", type.shape().dim_size(), ", above the limit of ",
                     ops::kMaxRank);
      std::ranges::transform(type.shape().dim(), std::back_inserter(inputs.back().shape.emplace()),
                             declaredDim);
    }
  }
  return inputs;
}

}  // namespace

OnnxModel::OnnxModel() : proto_(std::make_unique<onnx::ModelProto>()) {}
OnnxModel::OnnxModel(OnnxModel&&) noexcept = default;
OnnxModel& OnnxModel::operator=(OnnxModel&&) noexcept = default;
OnnxModel::~OnnxModel() = default;

Result<OnnxModel> OnnxModel::load(const std::filesystem::path& path) {
  std::error_code unknown;
  if (const uintmax_t size = std::filesystem::file_size(path, unknown); !unknown) {
    QUENCH_TRY(within(checkFileSize(size), path.string()));
  }
  QUENCH_ASSIGN(const std::string bytes, data::readFile(path));
  OnnxModel model;
  model.path_ = path;
  QUENCH_TRY(within(model.parse(bytes), path.string()));
  return model;
}

Status OnnxModel::parse(const std::string& bytes) {
  QUENCH_REQUIRE(!bytes.empty(), "is empty");
  QUENCH_TRY(checkFileSize(bytes.size()));
  QUENCH_TRY(checkEncodedSize(bytes));
  if (!parseNested(bytes, *proto_) || !proto_->has_graph()) {
    QUENCH_REQUIRE(bytes.front() != kFirstByte || !data::describeContents(bytes).empty(),
                   "is not a complete ONNX model; it may be truncated or damaged");
    return fail(data::describeMismatch(bytes, "an ONNX model"));
  }
  // The opsets follow the graph in the file, and have been required since IR version 3.
  QUENCH_REQUIRE(proto_->opset_import_size() > 0,
                 "names no opset; it may be truncated, or older than ONNX 1.0");
  QUENCH_ASSIGN(inputs_, declaredInputs(proto_->graph()));
  QUENCH_ASSIGN(sha256_, hashSource(bytes, *proto_, path_));
  fileBytes_ = std::ssize(bytes);
  return {};
}

Result<ops::Tensor> OnnxModel::asDeclared(const std::string& input,
                                          const ops::Tensor& value) const {
  // An input that has an initializer may be overridden, so it is looked for among them all.
  const auto& all = proto_->graph().input();
  const auto declared = std::ranges::find(all, input, &onnx::ValueInfoProto::name);
  QUENCH_REQUIRE(declared != all.end(), "--const names '", input,
                 "', which is not an input of the model");
  const auto element = data::elementTypeFromOnnx(declared->type().tensor_type().elem_type());
  return within(data::convertElements(value, element.ok() ? *element : value.element()), "--const ",
                input);
}

Status OnnxModel::dropInputsUnusedBy(std::span<const std::string> outputs,
                                     std::span<const std::string> kept) {
  std::set<std::string> used(outputs.begin(), outputs.end());
  used.insert(kept.begin(), kept.end());
  const NodeList& nodes = proto_->graph().node();
  try {
    for (const int index : schedule(nodes, outputs)) {
      const std::vector<std::string> names = namesReadBy(nodes[index]);
      used.insert(names.begin(), names.end());
    }
  } catch (const std::exception& error) {
    return fail(path_.string(), ": ", error.what());
  }
  std::erase_if(inputs_, [&](const DeclaredInput& input) { return !used.contains(input.name); });
  return {};
}

}  // namespace quench::frontend
