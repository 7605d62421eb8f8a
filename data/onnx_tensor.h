// ONNX's TensorProto as a tensor, for weights in models and for `.pb` files of test data.
#pragma once

#include <cstdint>
#include <filesystem>

#include "base/result.h"
#include "ops/tensor.h"

namespace onnx {
class TensorProto;
}

namespace quench::data {

/// `type` is a value of TensorProto.DataType.
Result<ops::ElementType> elementTypeFromOnnx(int32_t type);
int32_t onnxType(ops::ElementType element);

/// Refuses a tensor whose data is in another file. Errors leave it to the caller to name the
/// tensor.
Result<ops::Tensor> tensorFromOnnx(const onnx::TensorProto& proto);

Result<ops::NamedTensor> readOnnxTensor(const std::filesystem::path& path);

}  // namespace quench::data
