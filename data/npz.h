// NumPy's `.npz` format: a ZIP archive of `.npy` files, one for each name.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "data/stored_array.h"

namespace quench::data {

/// In the archive's order.
Result<std::vector<ops::NamedTensor>> readNpz(const std::filesystem::path& path);
/// Uncompressed. The same tensors always give the same bytes.
Status writeNpz(const std::filesystem::path& path, std::span<const ops::NamedTensor> tensors);

/// Reads the headers alone. Rows are cheap to read in rising order, even from several threads;
/// going back starts the array again. Its checksum is verified when its last byte is read.
Result<std::vector<NamedArray>> openNpz(const std::filesystem::path& path);

}  // namespace quench::data
