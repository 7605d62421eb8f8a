#include "frontend/source_hash.h"

#include <fstream>
#include <set>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"
#include "onnx/onnx_pb.h"

#include "frontend/weights.h"

namespace quench::frontend {
namespace {

/// The names of the files that hold any of a model's tensors.
struct Locations {
  std::set<std::string> names;

  void add(const onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) {
      return;
    }
    for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
      if (entry.key() == "location" && !entry.value().empty()) {
        names.insert(entry.value());
      }
    }
  }

  void add(const onnx::SparseTensorProto& tensor) {
    add(tensor.values());
    add(tensor.indices());
  }

  void add(const onnx::AttributeProto& attribute) {
    add(attribute.t());
    add(attribute.sparse_tensor());
    add(attribute.g());
  }

  void add(const onnx::NodeProto& node) { addEach(node.attribute()); }

  void add(const onnx::GraphProto& graph) {
    addEach(graph.initializer());
    addEach(graph.sparse_initializer());
    addEach(graph.node());
  }

  void add(const onnx::FunctionProto& function) {
    addEach(function.attribute_proto());
    addEach(function.node());
  }

  template <class List>
  void addEach(const List& list) {
    for (const auto& each : list) {
      add(each);
    }
  }
};

Status hashFile(const std::filesystem::path& path, llvm::SHA256& hash) {
  constexpr std::streamsize kChunkBytes = 1 << 16;
  std::string chunk(kChunkBytes, '\0');
  std::ifstream file(path, std::ios::binary);
  while (file) {
    file.read(chunk.data(), kChunkBytes);
    hash.update(llvm::StringRef(chunk.data(), file.gcount()));
  }
  QUENCH_REQUIRE(file.eof(), "cannot read ", path.string());
  return {};
}

}  // namespace

Result<std::string> hashSource(std::string_view bytes, const onnx::ModelProto& model,
                               const std::filesystem::path& path) {
  Locations locations;
  locations.add(model.graph());
  locations.addEach(model.functions());

  llvm::SHA256 hash;
  hash.update(llvm::StringRef(bytes));
  const WeightReader reader(path);
  std::set<std::filesystem::path> hashed;
  for (const std::string& name : locations.names) {
    if (const auto file = reader.locate(name); file.ok() && hashed.insert(*file).second) {
      QUENCH_TRY(hashFile(*file, hash));
    }
  }
  return llvm::toHex(hash.final(), /*LowerCase=*/true);
}

}  // namespace quench::frontend
