#include "frontend/weights.h"

#include <fstream>

#include "llvm/ADT/StringRef.h"
#include "onnx/onnx_pb.h"

#include "data/failed_download.h"
#include "data/files.h"
#include "data/memory_guard.h"
#include "data/onnx_tensor.h"

namespace quench::frontend {
namespace {

namespace fs = std::filesystem;

/// Where a tensor's bytes are.
struct ExternalData {
  std::string location;
  int64_t offset = 0;
  std::optional<int64_t> length;
};

Result<ExternalData> externalDataOf(const onnx::TensorProto& proto) {
  ExternalData data;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") {
      data.location = entry.value();
    } else if (entry.key() == "offset" || entry.key() == "length") {
      int64_t& number = entry.key() == "offset" ? data.offset : data.length.emplace();
      QUENCH_REQUIRE(!llvm::StringRef(entry.value()).getAsInteger(10, number) && number >= 0,
                     "its external data has the ", entry.key(), " '", entry.value(), "'");
    }
  }
  QUENCH_REQUIRE(!data.location.empty() && data.location.find('\0') == std::string::npos,
                 "its external data names no file");
  return data;
}

template <class List>
Result<ops::TensorType> typeOf(int32_t onnxType, const List& dims) {
  QUENCH_ASSIGN(const ops::ElementType element, data::elementTypeFromOnnx(onnxType));
  QUENCH_REQUIRE(std::cmp_less_equal(dims.size(), ops::kMaxRank), "its rank of ", dims.size(),
                 " is above the limit of ", ops::kMaxRank);
  ops::TensorType type{element, {dims.begin(), dims.end()}};
  QUENCH_TRY(ops::checkLimits(type));
  return type;
}

bool isBeneath(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

WeightReader::WeightReader(const fs::path& model) {
  std::error_code error;
  for (const fs::path& file : {fs::absolute(model, error), fs::canonical(model, error)}) {
    if (fs::path folder = fs::canonical(file.parent_path(), error); !error) {
      folders_.push_back(std::move(folder));
    }
  }
}

Result<fs::path> WeightReader::locate(const std::string& location) const {
  const fs::path relative = fs::path(location).lexically_normal();
  Error outside = fail("its external data '", location, "' is outside the model's folder; ",
                       "move it there and save the model again");
  if (relative.has_root_path() || *relative.begin() == "..") {
    return outside;
  }
  for (const fs::path& folder : folders_) {
    std::error_code error;
    fs::path path = fs::canonical(folder / relative, error);
    if (error) {
      continue;
    }
    if (std::ranges::none_of(folders_, [&](const fs::path& at) { return isBeneath(path, at); })) {
      return outside;
    }
    QUENCH_REQUIRE(fs::is_regular_file(path, error), "its external data '", location,
                   "' is not a file");
    return path;
  }
  return fail("its external data '", location, "' is missing; put that file beside the model");
}

Result<ops::Tensor> WeightReader::readExternal(const onnx::TensorProto& proto) const {
  QUENCH_ASSIGN(const ops::TensorType type, typeOf(proto.data_type(), proto.dims()));
  QUENCH_ASSIGN(const ExternalData data, externalDataOf(proto));
  QUENCH_ASSIGN(const fs::path path, locate(data.location));
  const int64_t size = type.byteSize();
  QUENCH_REQUIRE(data.length.value_or(size) == size, type, " needs ", size,
                 " bytes, but its external data has the length ", *data.length);
  // Such a file is long enough to pass for a small tensor.
  QUENCH_ASSIGN(const std::string start, data::readFileStart(path));
  QUENCH_REQUIRE(!data::isFailedDownload(start), path.string(), ' ',
                 data::describeMismatch(start, "the model's weights"));
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  QUENCH_REQUIRE(file, "cannot open ", path.string());
  const int64_t available = file.tellg();
  QUENCH_REQUIRE(saturatingAdd(data.offset, size) <= available, path.string(),
                 " is truncated: it has ", available, " bytes, but the tensor takes ", size,
                 " from offset ", data.offset);
  ops::Tensor tensor(type.element, ops::extentsOf(type.shape));
  file.seekg(data.offset).read(reinterpret_cast<char*>(tensor.mutableView().data), size);
  QUENCH_REQUIRE(file, "cannot read ", path.string());
  return tensor;
}

Result<ops::Tensor> WeightReader::read(const onnx::TensorProto& proto) const {
  return proto.data_location() == onnx::TensorProto::EXTERNAL ? readExternal(proto)
                                                              : data::tensorFromOnnx(proto);
}

Result<ops::Tensor> WeightReader::read(const onnx::SparseTensorProto& proto) const {
  QUENCH_ASSIGN(const ops::TensorType type, typeOf(proto.values().data_type(), proto.dims()));
  QUENCH_REQUIRE(type.byteSize() <= data::kMaxReadBytes, type, " is beyond the limit of ",
                 data::kMaxReadBytes, " bytes for a sparse tensor");
  QUENCH_ASSIGN(const ops::Tensor values, read(proto.values()));
  QUENCH_ASSIGN(const ops::Tensor indices, read(proto.indices()));
  ops::Tensor dense(type.element, ops::extentsOf(type.shape));
  // An index is either a position in the flattened tensor or a row of coordinates.
  const ops::Extents limits =
      indices.shape().size() == 2 ? dense.shape() : ops::Extents{dense.size()};
  QUENCH_REQUIRE(indices.element() == ops::ElementType::i64 &&
                     indices.size() == values.size() * std::ssize(limits),
                 "the indices ", indices.type(), " do not suit the values ", values.type());
  const int64_t width = ops::byteWidth(type.element);
  const int64_t* index = indices.as<int64_t>().data();
  for (int64_t entry = 0; entry < values.size(); ++entry) {
    int64_t position = 0;
    for (const int64_t limit : limits) {
      QUENCH_REQUIRE(*index >= 0 && *index < limit, "index ", *index, " is outside ", type);
      position = position * limit + *index++;
    }
    std::memcpy(dense.mutableView().data + position * width, values.view().data + entry * width,
                width);
  }
  return dense;
}

}  // namespace quench::frontend
