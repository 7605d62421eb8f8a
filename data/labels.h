// The true class of each sample, for top-1 and top-5 accuracy. docs/data.md describes the forms.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "data/data_set.h"

namespace quench::data {

/// One class index below `classCount` for each sample, from a `.npy` or a text list.
Result<std::vector<int64_t>> readLabels(const std::filesystem::path& path, const DataSet& data,
                                        int64_t classCount);

/// The same from the folders that the samples are sorted into, or nothing if there are none.
Result<std::optional<std::vector<int64_t>>> labelsFromFolders(const DataSet& data,
                                                              int64_t classCount);

}  // namespace quench::data
