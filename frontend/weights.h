// Reads a model's tensors, whether dense or sparse, and whether in the model or in files beside it.
#pragma once

#include <filesystem>
#include <vector>

#include "ops/tensor.h"

namespace onnx {
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace quench::frontend {

/// External data must lie beneath the model's folder, with all links resolved. If the model file is
/// itself a symbolic link, as in a Hugging Face cache, the folder that it leads into counts too.
class WeightReader {
 public:
  explicit WeightReader(const std::filesystem::path& model);

  Result<ops::Tensor> read(const onnx::TensorProto& proto) const;
  Result<ops::Tensor> read(const onnx::SparseTensorProto& proto) const;
  /// The file that a tensor's `location` names.
  Result<std::filesystem::path> locate(const std::string& location) const;

 private:
  Result<ops::Tensor> readExternal(const onnx::TensorProto& proto) const;

  /// Canonical, and the one that the model was named in comes first.
  std::vector<std::filesystem::path> folders_;
};

}  // namespace quench::frontend
