// The hash by which artifacts, schemes and statistics know their model.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace quench::frontend {

/// The SHA-256, in hexadecimal, of the model's file followed by those of its external data, in the
/// bytewise order of their names. One that cannot be found is left out: import says why, if it
/// needs it. Users' files hold this hash, so it must stay as it is.
Result<std::string> hashSource(std::string_view bytes, const onnx::ModelProto& model,
                               const std::filesystem::path& path);

}  // namespace quench::frontend
