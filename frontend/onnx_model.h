// An ONNX file, parsed but not yet imported.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "ops/tensor.h"

namespace onnx {
class ModelProto;
}

namespace quench::frontend {

struct DeclaredDim {
  /// -1 if the dimension is open, whether the file writes a name, -1, "?" or nothing.
  int64_t value = -1;
  /// The name of an open dimension, if it has one.
  std::string symbol;
};

struct DeclaredInput {
  std::string name;
  ops::ElementType element = ops::ElementType::f32;
  /// Absent if even the rank is open.
  std::optional<std::vector<DeclaredDim>> shape;
};

class OnnxModel {
 public:
  /// Errors start with the path. External data is not read until import needs it.
  static Result<OnnxModel> load(const std::filesystem::path& path);

  OnnxModel(OnnxModel&& other) noexcept;
  OnnxModel& operator=(OnnxModel&& other) noexcept;
  ~OnnxModel();

  /// Leaves out inputs that have initializers, and those of types that Quench lacks. Import refuses
  /// the nodes that read the latter.
  const std::vector<DeclaredInput>& inputs() const { return inputs_; }
  /// Forgets the inputs that these tensors do not depend on, except those in `kept`.
  Status dropInputsUnusedBy(std::span<const std::string> outputs,
                            std::span<const std::string> kept = {});
  /// A fixed value for an input, in the type that the model declares for that.
  Result<ops::Tensor> asDeclared(const std::string& input, const ops::Tensor& value) const;
  /// Of the file and its external data: see `hashSource`.
  const std::string& sha256() const { return sha256_; }
  int64_t fileBytes() const { return fileBytes_; }
  const std::filesystem::path& path() const { return path_; }
  onnx::ModelProto& proto() { return *proto_; }

 private:
  OnnxModel();
  Status parse(const std::string& bytes);

  std::filesystem::path path_;
  std::unique_ptr<onnx::ModelProto> proto_;
  std::vector<DeclaredInput> inputs_;
  std::string sha256_;
  int64_t fileBytes_ = 0;
};

}  // namespace quench::frontend
