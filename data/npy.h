// NumPy's `.npy` format.
#pragma once

#include <filesystem>
#include <string>

#include "data/stored_array.h"

namespace quench::data {

Result<ops::Tensor> readNpy(const std::filesystem::path& path);
Status writeNpy(const std::filesystem::path& path, const ops::TensorView& tensor);

/// Reads the header alone, and checks that the file is long enough for it.
Result<StoredArray> openNpy(const std::filesystem::path& path);
/// The same for `size` bytes that are kept elsewhere.
Result<StoredArray> openNpy(const ReadBytes& readBytes, int64_t size);
std::string encodeNpy(const ops::TensorView& tensor);

}  // namespace quench::data
