// Finds each sample's label in a text list, without yet asking what class it stands for.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/data_set.h"

namespace quench::data {

struct WrittenLabel {
  /// For messages, such as `line 3`.
  std::string place;
  /// A class number or a class name.
  std::string spelling;
};

/// One label for each sample.
Result<std::vector<WrittenLabel>> parseLabelList(std::string_view bytes, const DataSet& data);

/// The value of text such as `7`, `7.0` or NumPy's `7.000e+00`.
std::optional<double> parseNumber(std::string_view spelling);

}  // namespace quench::data
